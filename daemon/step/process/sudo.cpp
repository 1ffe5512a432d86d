#include "daemon/step/process/sudo.h"

#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "daemon/step/process/child.h"
#include "daemon/step/process/descendants.h"
#include "daemon/step/process/sudo_helpers.h"
#include "lib/base/files.h"
#include "lib/base/unix_socket.h"

namespace beo::step {

Sudo::Sudo(const std::string& folder, std::string password)
    : path_(folder + "/sudo"),
      listener_(listen_unix(path_, SOCK_SEQPACKET)),
      password_(std::move(password)) {}

void Sudo::wrap(std::vector<std::string>& argv, Environment& environment,
                const Environment& chosen) {
  constexpr std::array sudos_own = {"HOME", "USER", "LOGNAME"};
  for (const auto& [name, value] : environment.values()) {
    if (std::ranges::count(sudos_own, name) == 0 || chosen.get(name))
      variables_ += name + "=" + value + '\0';
  }
  const std::string self = own_folder() + "/beo-step";
  argv.insert(argv.begin(), {system_program("sudo"), "-A", "-k", "--", self, "guard", path_});
  environment.set("SUDO_ASKPASS", self);
  environment.set(askpass_variable, path_);
}

void Sudo::arm(Poller& poller) {
  poller.on(listener_.get(), POLLIN, [this] { accept(); });
}

void Sudo::accept() {
  Fd caller(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  ucred peer{};
  socklen_t size = sizeof peer;
  if (!caller || getsockopt(caller.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return;
  if (peer.uid == 0) {
    guard_ = std::move(caller);
    listener_.reset();
    password_.clear();
    // Without its variables the guard starts nothing.
    if (stopped_by_ != 0 || !send_packet(guard_.get(), variables_, {}))
      shutdown(guard_.get(), SHUT_RDWR);
  } else if (parent_of_process(peer.pid) == pid_ && ++times_asked_ == 1 && !password_.empty()) {
    std::ignore = send_packet(caller.get(), password_, {});
  }
}

void Sudo::signal(int number) const {
  if (guard_)
    std::ignore = send_packet(guard_.get(), std::string(1, static_cast<char>(number)), {});
}

void Sudo::stop(int number) {
  if (std::exchange(stopped_by_, number) != number) signal(number);
}

std::optional<Error> Sudo::refusal(int code) const {
  if (guard_) return std::nullopt;
  if (code == exit_code::not_found)
    return Error("not run on {host}: sudo is not installed", "there, as root: apt install sudo");
  if (times_asked_ > 0 && password_.empty())
    return Error("not run on {host}: sudo wants a password", "run it at a terminal, and type one");
  if (times_asked_ > 1) return Error("not run on {host}: sudo did not accept the password");
  return Error("not run on {host}: sudo refused", "there, as root: adduser YOUR_NAME sudo");
}

}  // namespace beo::step
