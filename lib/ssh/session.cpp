#include "lib/ssh/session.h"

#include <libssh/libssh.h>

#include <algorithm>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <mutex>
#include "lib/base/files.h"
#include "lib/base/text.h"
#include "lib/ssh/keys.h"

namespace beo {
namespace {

ssh_session new_session() {
  ssh_session session = ssh_new();
  if (session == nullptr) throw Error("cannot set up SSH");
  return session;
}

std::string option(ssh_session session, ssh_options_e name) {
  char* value = nullptr;
  if (ssh_options_get(session, name, &value) != SSH_OK) return {};
  std::string copy = value;
  ssh_string_free_char(value);
  return copy;
}

bool set_text(ssh_session session, ssh_options_e name, const std::string& value) {
  return ssh_options_set(session, name, value.c_str()) == SSH_OK;
}

SshKey server_key(ssh_session session) {
  ssh_key key = nullptr;
  if (ssh_get_server_publickey(session, &key) != SSH_OK) {
    throw SshError({SshFailure::handshake, "the server showed no host key"});
  }
  return SshKey(key);
}

// A server has keys of several types, and must be asked for the one that is pinned.
std::string algorithms_for(const std::string& host_key) {
  const std::string type = host_key.substr(0, host_key.find(' '));
  return type == "ssh-rsa" ? "rsa-sha2-512,rsa-sha2-256" : type;
}

}  // namespace

// ssh_disconnect is left out: after it there is no telling whether libssh closed the socket.
void SshSession::FreeSession::operator()(ssh_session_struct* session) const { ssh_free(session); }

SshSession::SshSession(const SshTarget& target, Millis patience, const SshAnswers& answers)
    : target_(target), session_(new_session()) {
  const Time deadline = Clock::now() + patience;
  configure();
  connect(deadline);
  check_known_hosts(answers);
  log_in_as_user(answers, deadline);
}

SshSession::SshSession(SshEndpoint endpoint, const std::string& private_key, Millis patience)
    : endpoint_(std::move(endpoint)), session_(new_session()) {
  const Time deadline = Clock::now() + patience;
  ssh_session session = session_.get();
  const SshKey key = parse_private_key(private_key);
  const bool read_config = false;
  ssh_options_set(session, SSH_OPTIONS_PROCESS_CONFIG, &read_config);
  set_text(session, SSH_OPTIONS_KNOWNHOSTS, "/dev/null");
  set_text(session, SSH_OPTIONS_GLOBAL_KNOWNHOSTS, "/dev/null");
  if (!set_text(session, SSH_OPTIONS_HOST, endpoint_.host) ||
      !set_text(session, SSH_OPTIONS_USER, endpoint_.user) ||
      !set_text(session, SSH_OPTIONS_HOSTKEYS, algorithms_for(endpoint_.host_key))) {
    fail(SshFailure::bad_target, "the host, the user or the host key is malformed");
  }
  connect(deadline);
  if (const SshKey shown = server_key(session); public_key_text(shown) != endpoint_.host_key) {
    fail(SshFailure::changed_host_key, fingerprint(shown));
  }
  wait_until(deadline);
  check_login(ssh_userauth_publickey(session, nullptr, key.get()), false);
}

void SshSession::configure() {
  ssh_session session = session_.get();
  if (!target_.ssh_folder.empty()) set_text(session, SSH_OPTIONS_SSH_DIR, target_.ssh_folder);
  if (!target_.user.empty()) set_text(session, SSH_OPTIONS_USER, target_.user);
  if (!set_text(session, SSH_OPTIONS_HOST, target_.host)) {
    fail(SshFailure::no_such_name, "it has characters that no host name has");
  }
  if (target_.port < 0 || target_.port > 65535) fail(SshFailure::bad_target, "no such port");
  if (ssh_options_parse_config(session, nullptr) != SSH_OK) {
    fail(SshFailure::bad_target, last_error());
  }
  // After the configuration, which would override them.
  const int strict = 1;
  ssh_options_set(session, SSH_OPTIONS_STRICTHOSTKEYCHECK, &strict);
  if (target_.port != 0) ssh_options_set(session, SSH_OPTIONS_PORT, &target_.port);
  if (option(session, SSH_OPTIONS_USER).empty())
    ssh_options_set(session, SSH_OPTIONS_USER, nullptr);

  unsigned port = 0;
  ssh_options_get_port(session, &port);
  endpoint_ = {.host = option(session, SSH_OPTIONS_HOST),
               .port = static_cast<int>(port),
               .user = option(session, SSH_OPTIONS_USER)};
  endpoint_.proxy_command =  // libssh has turned a ProxyJump into one
      expand_proxy_command(option(session, SSH_OPTIONS_PROXYCOMMAND), target_.host, endpoint_.host,
                           endpoint_.port, endpoint_.user);
  set_text(session, SSH_OPTIONS_PROXYCOMMAND, "none");
}

void SshSession::connect(Time deadline) {
  Fd socket;
  if (endpoint_.proxy_command.empty()) {
    auto dialled = dial(endpoint_.host, endpoint_.port, deadline);
    if (const auto* trouble = std::get_if<SshTrouble>(&dialled)) {
      fail(trouble->kind, trouble->detail);
    }
    socket = std::move(std::get<Dialled>(dialled).socket);
    endpoint_.address = std::get<Dialled>(dialled).address;
  } else {
    proxy_ = std::make_unique<Proxy>(endpoint_.proxy_command);
    socket = proxy_->take_socket();
  }
  const socket_t fd = socket.release();
  ssh_options_set(session_.get(), SSH_OPTIONS_FD, &fd);
  wait_until(deadline);
  if (ssh_connect(session_.get()) != SSH_OK) {
    const std::string complaint = proxy_ ? proxy_->complaint() : "";
    if (!complaint.empty()) fail(SshFailure::proxy, complaint);
    const bool timed_out = last_error().starts_with("Timeout");
    fail(SshFailure::handshake, timed_out ? "the server does not answer" : last_error());
  }
  // libssh has made the socket blocking, and a send to a dead peer would outlast any deadline.
  set_nonblocking(fd);
}

void SshSession::check_known_hosts(const SshAnswers& answers) {
  const SshKey key = server_key(session_.get());
  switch (ssh_session_is_known_server(session_.get())) {
    case SSH_KNOWN_HOSTS_OK:
      break;
    case SSH_KNOWN_HOSTS_CHANGED:
    case SSH_KNOWN_HOSTS_OTHER:
      fail(SshFailure::changed_host_key, fingerprint(key));
    case SSH_KNOWN_HOSTS_ERROR:
      fail(SshFailure::bad_target, last_error());
    default:
      if (!answers.accepts_new_keys &&
          !answers.accepted_keys.contains({target_.host, fingerprint(key)}))
        fail(SshFailure::unknown_host_key, fingerprint(key));
      record_host_key();
  }
  endpoint_.host_key = public_key_text(key);
}

// libssh's own function would join the entry to a last line that has no newline. A file that
// cannot be written costs only the same question next time.
void SshSession::record_host_key() const {
  char* entry = nullptr;
  if (ssh_session_export_known_hosts_entry(session_.get(), &entry) != SSH_OK) return;
  std::string line = entry;
  ssh_string_free_char(entry);
  const std::string path = option(session_.get(), SSH_OPTIONS_KNOWNHOSTS);
  static std::mutex turn;
  const std::scoped_lock mine(turn);
  mkdir(parent_of(path).c_str(), 0700);
  const Fd file(open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  char last = '\n';
  std::ignore = pread(file.get(), &last, 1, lseek(file.get(), 0, SEEK_END) - 1);
  std::ignore = write_all(file.get(), last == '\n' ? line : "\n" + line);
}

// Bounds libssh's next waits. To libssh, zero would mean for ever.
void SshSession::wait_until(Time deadline) {
  const long seconds =
      std::max<long>(1, std::chrono::ceil<std::chrono::seconds>(deadline - Clock::now()).count());
  ssh_options_set(session_.get(), SSH_OPTIONS_TIMEOUT, &seconds);
}

void SshSession::fail(SshFailure kind, const std::string& detail) const {
  std::string known_as = endpoint_.host == target_.host ? "" : endpoint_.host;
  if (endpoint_.port != 22) known_as = "[" + endpoint_.host + "]:" + std::to_string(endpoint_.port);
  throw SshError({.kind = kind,
                  .detail = detail,
                  .user = target_.user,
                  .port = target_.port,
                  .known_as = known_as,
                  .account = endpoint_.user,
                  .takes_password = takes_password_,
                  .tried_password = tried_password_});
}

std::string SshSession::last_error() const { return printable(ssh_get_error(session_.get())); }

}  // namespace beo
