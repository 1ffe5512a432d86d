#include "lib/share/look.h"

#include <dirent.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <memory>

#include "lib/system/mounts.h"

namespace beo {
namespace {

int measure(const std::string& path, wire::ShareLook& look) {
  // The final dot wakes an automount. Of these calls only statvfs is never answered from a cache.
  const std::string inside = path + "/.";
  struct stat root{};
  struct statvfs disk{};
  if (stat(inside.c_str(), &root) != 0 || statvfs(inside.c_str(), &disk) != 0) return errno;
  look.set_device(root.st_dev);
  look.set_inode(root.st_ino);
  look.set_read_only((disk.f_flag & ST_RDONLY) != 0);
  look.set_noexec((disk.f_flag & ST_NOEXEC) != 0);
  look.set_bytes(uint64_t{disk.f_blocks} * disk.f_frsize);
  look.set_free_bytes(uint64_t{disk.f_bavail} * disk.f_frsize);
  look.set_inodes(disk.f_files);
  look.set_free_inodes(disk.f_favail);

  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(inside.c_str()), closedir);
  if (!listing) return errno == EACCES ? 0 : errno;  // it may still be passed through
  int names = 0;
  errno = 0;
  while (names <= 2 && readdir(listing.get()) != nullptr) ++names;
  look.set_empty(names <= 2);
  return errno;
}

}  // namespace

wire::ShareLook look_at_share(const std::string& path) {
  wire::ShareLook look;
  look.set_uid(geteuid());
  look.set_failure(measure(path, look));
  const MountTable mounts = MountTable::of_this_machine();
  const MountEntry mount = mounts.mount_of(mounts.resolve(path));
  look.set_mount_point(mount.point);
  look.set_mount_type(mount.type);
  look.set_mount_source(mount.source);
  look.set_remote(mount.is_remote());
  return look;
}

}  // namespace beo
