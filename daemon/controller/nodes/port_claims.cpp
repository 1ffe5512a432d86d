#include "daemon/controller/nodes/port_claims.h"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "lib/base/os/files.h"
#include "lib/state/places.h"

namespace beo::controller {
namespace {

std::string link_of(int port) { return "/var/tmp/.beo-port-" + std::to_string(port); }

}  // namespace

// Another user's folder cannot be looked into, and may lead anywhere.
bool PortClaims::is_anothers(int port) const {
  struct stat link{};
  if (lstat(link_of(port).c_str(), &link) != 0) return false;
  if (link.st_uid != geteuid()) return true;
  std::error_code ignored;
  const std::string holder = std::filesystem::read_symlink(link_of(port), ignored);
  return holder != root && file_exists(ControllerFolder{holder}.path());
}

void PortClaims::claim(int port) const {
  give_up(port);
  std::ignore = symlink(root.c_str(), link_of(port).c_str());
}

void PortClaims::give_up(int port) const {
  if (!is_anothers(port)) unlink(link_of(port).c_str());
}

}  // namespace beo::controller
