#include "lib/ssh/failure.h"

#include <cerrno>

#include "lib/base/text.h"

namespace beo {
namespace {

// What follows "ssh" or "ssh-copy-id" to reach the same account.
std::string login_of(const SshTrouble& trouble) {
  return (trouble.port == 0 ? "" : "-p " + std::to_string(trouble.port) + " ") +
         (trouble.user.empty() ? "" : shell_quote(trouble.user) + "@") + "{host}";
}

Error refused_login(const SshTrouble& trouble) {
  const std::string start = "login refused for " + trouble.detail;
  if (trouble.tried_password)
    return Error(start + ": the password was not accepted",
                 "try it with: ssh " + login_of(trouble));
  const std::string copy_id =
      "ssh-copy-id " + login_of(trouble) + " (after ssh-keygen, if you have no key)";
  return Error(start +
                   ": no SSH key was accepted\nif the home is on a share that is not mounted "
                   "there, sshd cannot see authorized_keys",
               trouble.takes_password
                   ? "run this at a terminal and type the password, or: " + copy_id
                   : copy_id);
}

Error changed_key(const SshTrouble& trouble) {
  const std::string entry = trouble.known_as.empty() ? "{host}" : shell_quote(trouble.known_as);
  return Error(
      "its host key has changed, and is now " + trouble.detail +
          "\neither it was reinstalled, or another machine answers in its place",
      "if it was reinstalled: ssh-keygen -R " + entry + " && ssh " + login_of(trouble) + " true");
}

Error explain(const SshTrouble& trouble) {
  const std::string& detail = trouble.detail;
  const std::string try_ssh = "see what ssh says: ssh -v " + login_of(trouble) + " true";
  switch (trouble.kind) {
    case SshFailure::bad_target:
      return Error("cannot use the SSH settings for it: " + detail,
                   "check the name {host}, and ~/.ssh/config");
    case SshFailure::no_such_name:
      return Error("no such host name" + (detail.empty() ? "" : " (" + detail + ")"),
                   "check the spelling of {host}, add it to /etc/hosts, or give its address");
    case SshFailure::refused:
      return Error(
          "the SSH connection was refused (" + detail + ")",
          detail != "port 22"
              ? "check the port, and that sshd on {host} listens there"
              : "on {host}: sudo apt install openssh-server && sudo systemctl enable --now ssh");
    case SshFailure::no_answer:
      return Error("no answer to SSH (" + detail + ")\nit is off, or a firewall drops that port",
                   "check its power and cable: ping -c 1 {host}");
    case SshFailure::no_route:
      return Error("no route to it (" + detail + ")\nit is off, unplugged or on another network",
                   "check its power and cable: ping -c 1 {host}");
    case SshFailure::proxy:
      return Error("its jump host or proxy command failed: " + detail,
                   detail.find("Host key verification") == detail.npos
                       ? try_ssh
                       : "accept the jump host's key once: ssh " + login_of(trouble) + " true");
    case SshFailure::handshake:
      return Error("the SSH handshake failed: " + detail, try_ssh);
    case SshFailure::unknown_host_key:
      return Error(
          "its host key is not known: " + detail,
          "compare the fingerprint, and accept it: at a terminal, or with node add --accept-new");
    case SshFailure::changed_host_key:
      return changed_key(trouble);
    case SshFailure::revoked_host_key:
      return Error("its host key is marked @revoked in known_hosts: " + detail,
                   "give {host} new host keys");
    case SshFailure::too_many_keys:
      return Error("login refused for " + detail + ": the server hung up after too many keys",
                   "name the right one for {host} in ~/.ssh/config, with IdentityFile");
    case SshFailure::needs_passphrase:
      return Error(
          "login refused for " + detail +
              ": your SSH key needs a passphrase, or is not allowed there",
          "run this at a terminal and type it, or first: eval \"$(ssh-agent)\" && ssh-add");
    case SshFailure::login_refused:
      return refused_login(trouble);
    case SshFailure::silent:
      return Error("SSH fell silent " + detail +
                       "\nif the home is on a share that hangs, so does every login",
                   try_ssh);
    case SshFailure::lost:
      break;
  }
  return Error("the SSH connection broke: " + detail, try_ssh);
}

}  // namespace

SshError::SshError(const SshTrouble& trouble) : Error(explain(trouble)), trouble_(trouble) {}

SshFailure connect_failure(int number) {
  if (number == ECONNREFUSED) return SshFailure::refused;
  return number == ETIMEDOUT ? SshFailure::no_answer : SshFailure::no_route;
}

}  // namespace beo
