#include "lib/system/mounts.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "lib/base/os/files.h"
#include "lib/base/text.h"

namespace beo {
namespace {

// Both mountinfo and exports write a space as \040.
std::string unescape(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const bool octal = text.size() >= 4 && text[0] == '\\' &&
                       text.substr(1, 3).find_first_not_of("01234567") == std::string_view::npos;
    plain +=
        octal ? static_cast<char>(std::stoi(std::string(text.substr(1, 3)), nullptr, 8)) : text[0];
    text.remove_prefix(octal ? 4 : 1);
  }
  return plain;
}

std::string_view without_final_slash(std::string_view path) {
  while (path.ends_with('/')) path.remove_suffix(1);
  return path;
}

std::string path_on_device(const MountEntry& mount, std::string_view path) {
  path.remove_prefix(without_final_slash(mount.point).size());
  return std::string(without_final_slash(mount.root)).append(path);
}

bool has_option(std::string_view options, std::string_view option) {
  return std::ranges::count(split(options, ','), option) > 0;
}

}  // namespace

bool is_under(std::string_view path, std::string_view folder) {
  folder = without_final_slash(folder);
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

bool MountEntry::is_remote() const {
  static constexpr auto types = std::to_array<std::string_view>(
      {"9p", "afs", "autofs", "beegfs", "ceph", "cifs", "fuse", "gfs2", "gpfs", "lustre", "nfs",
       "nfs4", "ocfs2", "panfs", "pvfs2", "smb3", "vboxsf", "virtiofs", "wekafs"});
  if (type.starts_with("fuse.")) return type != "fuse.fuse-overlayfs";
  return std::ranges::count(types, type) > 0;
}

MountTable::MountTable(std::string_view mountinfo) {
  for (const auto line : split(mountinfo, '\n')) {
    const auto fields = split(line, ' ');
    if (fields.size() < 8) continue;
    const auto dash = std::find(fields.begin() + 6, fields.end() - 1, "-");
    if (dash == fields.end() - 1) continue;
    mounts_.push_back({.device = std::string(fields[2]),
                       .root = unescape(fields[3]),
                       .point = unescape(fields[4]),
                       .type = std::string(dash[1]),
                       .source = dash + 2 < fields.end() ? unescape(dash[2]) : "",
                       .noexec = has_option(fields[5], "noexec"),
                       .read_only = has_option(fields[5], "ro")});
  }
}

MountTable MountTable::of_this_machine() {
  return MountTable(try_read_file("/proc/self/mountinfo").value_or(""));
}

MountEntry MountTable::mount_of(std::string_view path) const {
  const MountEntry* best = nullptr;
  for (const auto& mount : mounts_) {
    if (is_under(path, mount.point) &&
        (best == nullptr || mount.point.size() >= best->point.size()))
      best = &mount;
  }
  return best != nullptr ? *best : MountEntry{.root = "/", .point = "/"};
}

bool MountTable::lies_in(const std::string& path, const std::string& folder) const {
  if (!path.starts_with('/') || !folder.starts_with('/')) return false;
  if (is_under(path, folder)) return true;
  const MountEntry inner = mount_of(path);
  const MountEntry outer = mount_of(folder);
  return inner.device == outer.device &&
         is_under(path_on_device(inner, path), path_on_device(outer, folder));
}

std::string MountTable::resolve(const std::string& path) const {
  std::string done;  // "" is the root folder
  std::string rest = path;
  for (int links = 0; !rest.empty();) {
    const size_t slash = rest.find('/');
    const std::string name = rest.substr(0, slash);
    rest.erase(0, slash == std::string::npos ? slash : slash + 1);
    if (name == ".." && !done.empty()) done.erase(done.rfind('/'));
    if (name.empty() || name == "." || name == "..") continue;

    const std::string next = done + "/" + name;
    std::error_code no_link;
    const bool may_look = links < 40 && !mount_of(next).is_remote();
    const std::string target = may_look ? std::filesystem::read_symlink(next, no_link) : "";
    if (target.empty()) {
      done = next;
      continue;
    }
    ++links;
    if (target.starts_with('/')) done.clear();
    rest = target + "/" + rest;
  }
  return done.empty() ? "/" : done;
}

std::vector<std::string> parse_exports(std::string_view text) {
  std::vector<std::string> folders;
  bool continued = false;
  for (const auto raw : split(text, '\n')) {
    const std::string_view line = trim(raw);
    if (std::exchange(continued, line.ends_with('\\') && !line.starts_with('#'))) continue;
    if (line.starts_with("\"/")) {
      folders.push_back(unescape(line.substr(1, line.find('"', 1) - 1)));
    } else if (line.starts_with('/')) {
      folders.push_back(unescape(split_words(line).front()));
    }
  }
  return folders;
}

std::optional<std::string> unfit_for_state(const std::string& path, const MountTable& mounts,
                                           const std::vector<std::string>& shared) {
  const MountEntry mount = mounts.mount_of(path);
  if (mount.is_remote()) return "is on a network file system (" + mount.type + ")";
  for (const auto& folder : shared) {
    if (mounts.lies_in(path, folder)) return "is in the shared folder " + folder;
  }
  if (mount.noexec) return "is on a file system mounted noexec";
  if (mount.read_only) return "is on a read-only file system";
  return std::nullopt;
}

}  // namespace beo
