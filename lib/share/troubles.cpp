#include "lib/share/troubles.h"

#include <fmt/core.h>

#include <cerrno>

#include "lib/base/text.h"

namespace beo {
namespace {

std::string as_root(const std::string& command) {
  return "beoctl exec --sudo -w {hosts} " +
         (command.find_first_of("|;'") == command.npos ? command : shell_quote(command));
}

std::string mount_again(const std::string& path) {
  const std::string quoted = shell_quote(path);
  return as_root("umount -l " + quoted + "; mount " + quoted);
}

ShareTrouble trouble(wire::ShareState state, const std::string& path, std::string_view what,
                     const std::string& detail, std::string fix) {
  return {state, Error(fmt::format("{} {} on {{host}}{}{}", path, what, detail.empty() ? "" : "\n",
                                   detail),
                       std::move(fix), exit_code::refused)};
}

ShareTrouble full(const std::string& path, const wire::ShareLook& look, int failure) {
  const std::string quoted = shell_quote(path);
  if (failure == EDQUOT) {
    return trouble(wire::SHARE_FULL, path, "is out of space for you",
                   "your quota of blocks or of inodes is spent",
                   "delete files; `quota -s` on the server shows which limit it is");
  }
  if (look.inodes() != 0 && look.free_inodes() < 3) {
    return trouble(wire::SHARE_FULL, path, "is out of inodes",
                   "no more files can be created, however much space is free",
                   "delete small files; to find them: du --inodes -xd2 " + quoted + " | sort -n");
  }
  return trouble(wire::SHARE_FULL, path, "is out of space", "",
                 "delete files; to find them: du -xhd2 " + quoted + " | sort -h");
}

ShareTrouble read_only(const std::string& path, const wire::ShareLook& look) {
  if (look.read_only()) {
    return trouble(wire::SHARE_READ_ONLY, path, "is mounted read-only",
                   "write rw in its line in /etc/fstab",
                   as_root("mount -o remount,rw " + shell_quote(path)));
  }
  return trouble(wire::SHARE_READ_ONLY, path, "is read-only",
                 "it is mounted for writing, but the server refuses",
                 "on the server, write rw in /etc/exports and run: sudo exportfs -ra");
}

}  // namespace

ShareTrouble share_hangs(const std::string& path) {
  return trouble(wire::SHARE_HUNG, path, "is hung",
                 "its server does not answer; programs that use it wait until it does",
                 "on the server: systemctl status nfs-server; also check the cable, and that no "
                 "firewall closes port 2049");
}

ShareTrouble share_fails(const std::string& path, const wire::ShareLook& look, int failure) {
  switch (failure) {
    case ENOENT:
    case ENOTDIR:
      return trouble(wire::SHARE_MISSING, path, "is missing",
                     "there is no such folder; if the cluster shares none by that name, correct "
                     "share.paths in beo.toml",
                     fmt::format("there, create it, add `SERVER:{0} {0} nfs "
                                 "_netdev,x-systemd.automount 0 0` to /etc/fstab, and mount it",
                                 path));
    case ENODEV:
      return trouble(wire::SHARE_NOT_MOUNTED, path, "is not mounted", "its automount failed",
                     as_root("mount -v " + shell_quote(path)));
    case ESTALE:
      return trouble(wire::SHARE_STALE, path, "is a stale file handle",
                     "the export has changed since it was mounted; a fixed fsid= in /etc/exports "
                     "prevents that",
                     mount_again(path));
    case ENOTCONN:
      return trouble(wire::SHARE_STALE, path, "is a stale mount",
                     "the program that served it has ended", mount_again(path));
    case EROFS:
      return read_only(path, look);
    case ENOSPC:
    case EDQUOT:
      return full(path, look, failure);
    case EACCES:
    case EPERM:
      return trouble(wire::SHARE_DENIED, path, "denies you access",
                     look.uid() == 0 ? "beoctl runs as root there, whom NFS treats as nobody"
                                     : "the server takes you for another user, or does not know "
                                       "your groups",
                     look.uid() == 0 ? "use beoctl as an ordinary user"
                                     : "compare `id` on the server with `beoctl exec id`, and look "
                                       "for all_squash in /etc/exports");
    default:
      return trouble(wire::SHARE_FAILING, path, "is failing", errno_text(failure),
                     as_root("dmesg -T | tail"));
  }
}

ShareTrouble share_is_another(const std::string& path, const wire::ShareLook& look) {
  if (look.remote()) {
    return trouble(wire::SHARE_OTHER_EXPORT, path, "is another export than the head's",
                   fmt::format("it is {} ({}); correct its line in /etc/fstab",
                               printable(look.mount_source()), printable(look.mount_type())),
                   mount_again(path));
  }
  std::string detail = look.empty() ? "an empty local folder stands in its place"
                                    : "a local folder with files of its own, perhaps an outdated "
                                      "copy, stands in its place";
  const bool is_mounted = look.mount_point() == path;
  if (is_mounted) detail += fmt::format("\nthat is a mount of type {}", look.mount_type());
  if (!look.empty()) detail += "\nmounting the share will hide those files";
  return trouble(wire::SHARE_NOT_MOUNTED, path, "is not mounted", detail,
                 is_mounted ? mount_again(path) : as_root("mount " + shell_quote(path)));
}

ShareTrouble share_has_other_uid(const std::string& path, uint32_t uid, uint32_t head_uid) {
  return trouble(
      wire::SHARE_OTHER_UID, path, "is used under another uid",
      fmt::format("you are uid {} there and {} on the head, and NFS goes by number", uid, head_uid),
      uid == 0 || head_uid == 0
          ? "use beoctl as the same ordinary user everywhere"
          : fmt::format("beoctl node rm {{host}}; there, as root: usermod -u {} USER, and chown "
                        "that user's local files; then add it again",
                        head_uid));
}

ShareTrouble share_is_noexec(const std::string& path) {
  return trouble(wire::SHARE_NOEXEC, path, "is mounted noexec",
                 "no program on it can run; in /etc/fstab, `user` implies noexec unless `exec` "
                 "follows",
                 as_root("mount -o remount,exec " + shell_quote(path)));
}

std::optional<ShareTrouble> trouble_at_a_look(const std::string& path, const wire::ShareLook& look,
                                              uint64_t head_inode) {
  if (look.failure() != 0) return share_fails(path, look, look.failure());
  if (!look.remote() && look.inode() != head_inode) return share_is_another(path, look);
  return std::nullopt;
}

}  // namespace beo
