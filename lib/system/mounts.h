// Judges a path by the mount table alone, because even stat blocks on a hung share.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace beo {

struct MountEntry {
  std::string device;  // "major:minor"
  std::string root;    // the folder of that file system which is mounted
  std::string point;
  std::string type;
  std::string source;
  bool noexec = false;
  bool read_only = false;

  [[nodiscard]] bool is_remote() const;

  // A container's volume, say: local, and yet other hosts may see it.
  [[nodiscard]] bool is_bind() const { return root != "/" && type != "btrfs"; }
};

class MountTable {
 public:
  // From the text of /proc/self/mountinfo.
  explicit MountTable(std::string_view mountinfo);
  [[nodiscard]] static MountTable of_this_machine();

  [[nodiscard]] MountEntry mount_of(std::string_view path) const;

  // Whether `path` is in `folder`, by name or through a bind mount.
  [[nodiscard]] bool lies_in(const std::string& path, const std::string& folder) const;

  // Follows symbolic links as far as that needs no look at a remote file system.
  [[nodiscard]] std::string resolve(const std::string& path) const;

 private:
  std::vector<MountEntry> mounts_;
};

// By name alone. A folder is under itself.
[[nodiscard]] bool is_under(std::string_view path, std::string_view folder);

// The folders that the text of /etc/exports offers.
[[nodiscard]] std::vector<std::string> parse_exports(std::string_view text);

// Why state cannot be kept at `path`, as in "is on a network file system (nfs4)".
[[nodiscard]] std::optional<std::string> unfit_for_state(const std::string& path,
                                                         const MountTable& mounts,
                                                         const std::vector<std::string>& shared);

}  // namespace beo
