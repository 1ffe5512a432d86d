// Proves who the user is: by ssh-agent, by key, then by password.
#include <poll.h>

#include "lib/ssh/libssh.h"
#include "lib/ssh/session.h"

namespace beo {
namespace {

struct Unlocking {
  const std::string& passphrase;
  bool& was_asked;
};

// Without a callback, OpenSSL would ask on the terminal for the passphrase of a PEM key.
int give_passphrase(const char* /*prompt*/, char* answer, size_t size, int /*echo*/, int /*verify*/,
                    void* data) {
  const auto& [passphrase, was_asked] = *static_cast<Unlocking*>(data);
  was_asked = true;
  if (passphrase.empty() || passphrase.size() >= size) return SSH_ERROR;
  answer[passphrase.copy(answer, size)] = '\0';
  return SSH_OK;
}

}  // namespace

void SshSession::log_in_as_user(Keys keys, const SshAnswers& answers, Time deadline) {
  wait_until(deadline);
  int result = keys == Keys::none ? SSH_AUTH_DENIED : try_keys(answers.passphrase, deadline);
  if (result == SSH_AUTH_SUCCESS || result == SSH_AUTH_AGAIN || result == SSH_AUTH_ERROR)
    return check_login(result);

  // With no key to try, the server has not said yet what it takes.
  if (ssh_userauth_list(session_.get(), nullptr) == 0)
    result = ssh_userauth_none(session_.get(), nullptr);
  const int methods = ssh_userauth_list(session_.get(), nullptr) &
                      ((settings_.allows_password ? SSH_AUTH_METHOD_PASSWORD : 0) |
                       (settings_.allows_questions ? SSH_AUTH_METHOD_INTERACTIVE : 0));
  takes_password_ = methods != 0;
  const auto password = answers.passwords.find(endpoint_.user);
  tried_password_ =
      result != SSH_AUTH_SUCCESS && takes_password_ && password != answers.passwords.end();
  if (tried_password_) result = try_password(password->second, methods);
  check_login(result);
}

int SshSession::try_keys(const std::string& passphrase, Time deadline) {
  Unlocking unlocking{passphrase, met_locked_key_};
  ssh_callbacks_struct callbacks{.userdata = &unlocking, .auth_function = give_passphrase};
  static ssh_callbacks_struct none{.size = sizeof(ssh_callbacks_struct)};
  ssh_callbacks_init(&callbacks);
  ssh_set_callbacks(session_.get(), &callbacks);
  // A blocking call would sit out its time after the server has hung up.
  ssh_set_blocking(session_.get(), 0);
  int result = SSH_AUTH_AGAIN;
  while ((result = ssh_userauth_publickey_auto(session_.get(), nullptr, nullptr)) ==
             SSH_AUTH_AGAIN &&
         Clock::now() < deadline) {
    if (ssh_is_connected(session_.get()) == 0) {
      result = SSH_AUTH_ERROR;
      break;
    }
    pollfd answer{ssh_get_fd(session_.get()), POLLIN, 0};
    poll(&answer, 1, 20);
  }
  ssh_set_blocking(session_.get(), 1);
  ssh_set_callbacks(session_.get(), &none);
  return result;
}

// One try only, since a few wrong ones can lock an account. A second hidden question would be for
// a one-time code or a new password, and is not answered.
int SshSession::try_password(const std::string& password, int methods) {
  ssh_session session = session_.get();
  if ((methods & SSH_AUTH_METHOD_PASSWORD) != 0)
    return ssh_userauth_password(session, nullptr, password.c_str());
  bool has_answered = false;
  for (;;) {
    const int result = ssh_userauth_kbdint(session, nullptr, nullptr);
    if (result != SSH_AUTH_INFO) return result;
    const int questions = ssh_userauth_kbdint_getnprompts(session);
    if (questions == 0) continue;
    char echo = 0;
    ssh_userauth_kbdint_getprompt(session, 0, &echo);
    if (questions > 1 || echo != 0 || std::exchange(has_answered, true)) return SSH_AUTH_DENIED;
    ssh_userauth_kbdint_setanswer(session, 0, password.c_str());
  }
}

void SshSession::check_login(int result) {
  if (result == SSH_AUTH_SUCCESS) return;
  if (last_error().find("Too many authentication failures") != std::string::npos &&
      !tried_password_)
    fail(SshFailure::too_many_keys, endpoint_.user);
  if (result == SSH_AUTH_AGAIN) fail(SshFailure::silent, "during the login");
  if (met_locked_key_ && !tried_password_) fail(SshFailure::needs_passphrase, endpoint_.user);
  if (result == SSH_AUTH_ERROR) fail(SshFailure::lost, last_error());
  fail(SshFailure::login_refused, endpoint_.user);
}

}  // namespace beo
