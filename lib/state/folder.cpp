#include "lib/state/folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "lib/base/error.h"
#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/state/places.h"

namespace beo {
namespace {

std::optional<std::string> chosen_root() {
  const auto chosen = variable("BEO_STATE_DIR");
  if (!chosen) return std::nullopt;
  std::string root = std::filesystem::absolute(*chosen).lexically_normal();
  if (root.size() > 1 && root.ends_with('/')) root.pop_back();
  return root;
}

void require_trust(const std::string& chosen) {
  if (const auto why = distrust(chosen)) {
    throw Error("BEO_STATE_DIR: " + chosen + " " + *why,
                "name a folder of your own with mode 700, or one that does not exist yet");
  }
}

std::vector<std::string> exported_folders() {
  std::string text = try_read_file("/etc/exports").value_or("");
  for (const auto& name : list_folder("/etc/exports.d")) {
    if (!name.ends_with(".exports")) continue;
    text += "\n" + try_read_file("/etc/exports.d/" + name).value_or("");
  }
  return parse_exports(text);
}

// Cleaners spare what has any recent time, so the time of access is enough.
void touch_access_time(const char* path) {
  const std::array<timespec, 2> times{{{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}}};
  utimensat(AT_FDCWD, path, times.data(), AT_SYMLINK_NOFOLLOW);
}

}  // namespace

std::optional<std::string> find_controller_root() {
  auto chosen = chosen_root();
  if (!chosen) return controller_root_among(default_places());
  require_trust(*chosen);
  if (!file_exists(*chosen + "/controller")) return std::nullopt;
  return chosen;
}

std::string make_state_root(const std::vector<std::string>& share_paths) {
  const auto chosen = chosen_root();
  if (!chosen) return make_default_root(share_paths);
  make_folders(*chosen);
  require_trust(*chosen);
  return *chosen;
}

std::string make_default_root(const std::vector<std::string>& share_paths) {
  auto shared = exported_folders();
  shared.insert(shared.end(), share_paths.begin(), share_paths.end());
  return make_root_among(default_places(), shared);
}

std::vector<std::string> existing_roots() { return roots_among(default_places()); }

bool is_foreign_root(const std::string& root) { return is_foreign(root, default_places()); }

void remove_root_if_unused(const std::string& root) {
  rmdir((root + "/agents").c_str());
  if (file_exists(root + "/agents") || file_exists(root + "/controller")) return;
  remove_tree(root + "/programs");
  unlink((root + maker_file).c_str());
  rmdir(root.c_str());
}

void keep_fresh(const std::string& root) {
  touch_access_time(root.c_str());
  for (const auto& name : list_folder(root)) {
    const std::string path = root + "/" + name;
    struct stat info{};
    if (lstat(path.c_str(), &info) == 0 && S_ISDIR(info.st_mode)) {
      keep_fresh(path);
    } else {
      touch_access_time(path.c_str());
    }
  }
}

}  // namespace beo
