#include "lib/copy/locate.h"

#include <filesystem>

namespace beo {

wire::Location locate(const wire::Locate& request, const MountTable& mounts) {
  wire::Location location;
  const std::string path = mounts.resolve(request.path());
  location.set_path(path);
  for (const std::string& share : request.shares()) {
    const std::string real = mounts.resolve(share);
    if (!is_under(path, real)) continue;
    location.set_share(share);
    location.set_path(share + path.substr(real.size()));
  }
  const MountEntry mount = mounts.mount_of(path);
  if (location.share().empty() && mount.is_remote())
    location.set_remote(mount.source + " " + mount.root + " " + path.substr(mount.point.size()));
  std::error_code absent;
  if (request.look_anyway() || (location.share().empty() && location.remote().empty()))
    location.set_is_folder(std::filesystem::is_directory(path, absent));
  return location;
}

}  // namespace beo
