#include "lib/ssh/session.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "lib/base/os/fd.h"
#include "lib/base/os/process.h"
#include "lib/base/text.h"
#include "lib/ssh/keys.h"
#include "lib/ssh/libssh.h"

namespace beo {
namespace {

ssh_session new_session() {
  ssh_session session = ssh_new();
  if (session == nullptr) throw Error("cannot set up SSH");
  return session;
}

bool is_usual_identity(const std::string& path) {
  return path == "~/.ssh/id_ed25519" || path == "~/.ssh/id_ecdsa" || path == "~/.ssh/id_rsa";
}

// libssh's own test refuses the underscores that aliases often have.
bool could_be_a_host(const std::string& name) {
  return !name.empty() && name[0] != '-' && std::ranges::all_of(name, [](unsigned char it) {
    return std::isalnum(it) != 0 ||
           std::string_view(".-_:%").find(static_cast<char>(it)) != std::string_view::npos;
  });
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
  read_settings();
  // sshd hangs up after six keys, and an ssh-agent may hold more.
  const std::array order{settings_.agent_goes_first ? Keys::all : Keys::files,
                         settings_.agent_goes_first ? Keys::files : Keys::all, Keys::none};
  for (const Keys keys : order) {
    try {
      open_as_user(keys, answers, deadline);
      return;
    } catch (const SshError& error) {
      const bool is_about_keys = error.kind() == SshFailure::too_many_keys;
      const bool has_agent_left = keys == Keys::files && !settings_.agent_goes_first &&
                                  error.kind() == SshFailure::login_refused && !tried_password_;
      if (keys == Keys::none && error.kind() == SshFailure::login_refused && !takes_password_)
        break;
      if (!is_about_keys && !has_agent_left) throw;
    }
  }
  fail(SshFailure::too_many_keys, endpoint_.user);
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
  if (!set_text(session, SSH_OPTIONS_HOST, KnownHosts::any_host) ||
      !set_text(session, SSH_OPTIONS_USER, endpoint_.user) ||
      !set_text(session, SSH_OPTIONS_HOSTKEYS, algorithms_for(endpoint_.host_key))) {
    fail(SshFailure::bad_target, "the user or the host key is malformed");
  }
  connect(deadline);
  if (const SshKey shown = server_key(session); public_key_text(shown) != endpoint_.host_key) {
    fail(SshFailure::changed_host_key, fingerprint(shown));
  }
  wait_until(deadline);
  check_login(ssh_userauth_publickey(session, nullptr, key.get()));
}

void SshSession::read_settings() {
  if (!could_be_a_host(target_.host))
    fail(SshFailure::no_such_name, "it has characters that no host name has");
  if (target_.port < 0 || target_.port > 65535) fail(SshFailure::bad_target, "no such port");
  settings_ = ssh_settings_for(target_);
  endpoint_ = {.host = settings_.host, .port = settings_.port, .user = settings_.user};
  endpoint_.proxy_command = expand_proxy_command(settings_.proxy_command, target_.host,
                                                 endpoint_.host, endpoint_.port, endpoint_.user);
}

// libssh neither dials nor judges the host's key, so it need not know the host.
void SshSession::configure(Keys keys) {
  ssh_session session = session_.get();
  const bool read_config = false;
  ssh_options_set(session, SSH_OPTIONS_PROCESS_CONFIG, &read_config);
  if (!target_.ssh_folder.empty()) set_text(session, SSH_OPTIONS_SSH_DIR, target_.ssh_folder);
  set_text(session, SSH_OPTIONS_HOST, KnownHosts::any_host);
  set_text(session, SSH_OPTIONS_USER, endpoint_.user);
  if (settings_.compresses) set_text(session, SSH_OPTIONS_COMPRESSION, "yes");
  // Each goes to the front of a list that has the usual names already.
  for (const std::string& path : settings_.identities | std::views::reverse) {
    if (!is_usual_identity(path))
      set_text(session, SSH_OPTIONS_ADD_IDENTITY, expand_identity(path, target_.host, settings_));
  }
  if (keys != Keys::all || settings_.agent == "none") {
    set_text(session, SSH_OPTIONS_IDENTITY_AGENT, "/dev/null");
  } else if (settings_.agent.starts_with('$')) {
    set_text(session, SSH_OPTIONS_IDENTITY_AGENT,
             variable(&settings_.agent[1]).value_or("/dev/null"));
  } else if (!settings_.agent.empty() && settings_.agent != "SSH_AUTH_SOCK") {
    set_text(session, SSH_OPTIONS_IDENTITY_AGENT, settings_.agent);
  }
}

void SshSession::open_as_user(Keys keys, const SshAnswers& answers, Time deadline) {
  session_.reset(new_session());
  configure(keys);
  const KnownHosts known(settings_);
  set_text(session_.get(), SSH_OPTIONS_KNOWNHOSTS, known.path());
  set_text(session_.get(), SSH_OPTIONS_GLOBAL_KNOWNHOSTS, "/dev/null");
  connect(deadline);
  check_host_key(known, answers);
  log_in_as_user(keys, answers, deadline);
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

void SshSession::check_host_key(const KnownHosts& known, const SshAnswers& answers) {
  const SshKey key = server_key(session_.get());
  const std::string text = public_key_text(key);
  switch (known.judge(text)) {
    case KnownHosts::Verdict::known:
      break;
    case KnownHosts::Verdict::revoked:
      fail(SshFailure::revoked_host_key, fingerprint(key));
    case KnownHosts::Verdict::changed:
      fail(SshFailure::changed_host_key, fingerprint(key));
    case KnownHosts::Verdict::unknown:
      if (!answers.accepts_new_keys &&
          !answers.accepted_keys.contains({target_.host, fingerprint(key)}))
        fail(SshFailure::unknown_host_key, fingerprint(key));
      known.record(text);
  }
  endpoint_.host_key = text;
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
  if (!settings_.key_alias.empty()) known_as = settings_.key_alias;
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
