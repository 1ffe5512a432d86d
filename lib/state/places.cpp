#include "lib/state/places.h"

#include <fmt/core.h>
#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "lib/base/error.h"
#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/base/text.h"
#include "lib/system/account.h"

namespace beo {
namespace {

// With a group for each user the umask is often 002, and mkdir gives mode 775.
bool is_private_group(gid_t id) {
  group entry{};
  group* found = nullptr;
  std::array<char, 16384> storage;
  getgrgid_r(id, &entry, storage.data(), storage.size(), &found);
  return found != nullptr && entry.gr_name == user_name() && entry.gr_mem[0] == nullptr;
}

bool is_ours_or_roots(const struct stat& info) {
  return info.st_uid == geteuid() || info.st_uid == 0;
}

bool others_can_replace(const std::string& path) {
  struct stat parent{};
  if (stat(parent_of(path).c_str(), &parent) != 0 || (parent.st_mode & S_ISVTX) != 0) return false;
  return !is_ours_or_roots(parent) || (parent.st_mode & S_IWOTH) != 0;
}

std::optional<std::string> distrust_place(const std::string& path) {
  if (others_can_replace(path)) return "is in a folder where another user could replace it";
  return distrust(path);
}

// Nothing if the root is ready for use, else why not.
std::optional<std::string> prepare(const Place& place, const Places& places,
                                   const std::vector<std::string>& shared) {
  // By name first, which needs no look at any disk.
  if (auto why = unfit_for_state(place.path, places.mounts, shared)) return why;
  const std::string root = places.mounts.resolve(place.path);
  if (auto why = unfit_for_state(root, places.mounts, shared)) return why;
  if (is_foreign(root, places)) return "belongs to another machine";
  if (auto why = distrust_place(place.path)) return why;
  try {
    if (place.make_parents) make_folders(parent_of(root));
    if (mkdir(root.c_str(), 0700) != 0 && errno != EEXIST) {
      return "cannot be created: " + errno_text(errno);
    }
    if (auto why = distrust(place.path)) return why;  // someone may have been quicker
    if (!file_exists(root + maker_file)) replace_file(root + maker_file, places.host + "\n");
  } catch (const Error& error) {
    rmdir(root.c_str());
    return std::string("cannot be used: ") + error.what();
  }
  return std::nullopt;
}

std::string named_head() { return printable(read_value(head_pointer_path())); }

}  // namespace

// The owner is checked from inside the folder, where nobody can swap it for another.
std::string agent_finder(const std::string& cluster, const std::string& mode, int absent_status) {
  return fmt::format(
      R"(for r in {}; do cd -P "$r" 2>/dev/null && [ -O . ] && for a in agents/{}-*; )"
      R"(do [ -x "$a/programs/beod" ] && exec "$a/programs/beod" {} "$a"; done; done; exit {})",
      shell_places, cluster, mode, absent_status);
}

Places default_places() {
  Places places{.mounts = MountTable::of_this_machine(), .host = host_name()};
  std::string state = variable("XDG_STATE_HOME").value_or("");
  if (const auto home = home_folder(); !state.starts_with('/') && home.starts_with('/')) {
    state = home + "/.local/state";
  }
  if (state.starts_with('/')) places.candidates.push_back({state + "/beo", true});
  const std::string uid = std::to_string(geteuid());
  places.candidates.push_back({"/var/lib/beo/" + uid});
  places.candidates.push_back({"/var/tmp/beo-" + uid});
  return places;
}

std::optional<std::string> distrust(const std::string& folder) {
  struct stat info{};
  if (lstat(folder.c_str(), &info) != 0) return std::nullopt;
  if (S_ISLNK(info.st_mode)) {
    if (!is_ours_or_roots(info)) return "is a link that another user made";
    if (stat(folder.c_str(), &info) != 0) return "is a link that leads nowhere";
  }
  if (info.st_uid != geteuid()) return "belongs to another user";
  if (!S_ISDIR(info.st_mode)) return "is not a folder";
  const bool by_group = (info.st_mode & S_IWGRP) != 0 && !is_private_group(info.st_gid);
  if (by_group || (info.st_mode & S_IWOTH) != 0) return "can be written by other users";
  return std::nullopt;
}

bool is_foreign(const std::string& root, const Places& places) {
  const MountEntry mount = places.mounts.mount_of(root);
  if (mount.is_remote()) return true;
  if (!mount.is_bind()) return false;  // so a machine may change its name
  const auto maker = try_read_file(root + maker_file);
  return maker && trim(*maker) != places.host;
}

std::vector<std::string> roots_among(const Places& places) {
  std::vector<std::string> roots;
  for (const auto& place : places.candidates) {
    const std::string root = places.mounts.resolve(place.path);
    if (is_foreign(root, places) || !file_exists(root) || distrust_place(place.path)) continue;
    roots.push_back(root);
  }
  return roots;
}

std::optional<std::string> controller_root_among(const Places& places) {
  for (const auto& place : places.candidates) {
    std::string root = places.mounts.resolve(place.path);
    if (is_foreign(root, places) || !file_exists(root + "/controller")) continue;
    if (const auto why = distrust_place(place.path)) {
      throw Error("the state folder " + place.path + " " + *why,
                  "have it removed, or set BEO_STATE_DIR to a folder of your own on a local disk");
    }
    return root;
  }
  return std::nullopt;
}

std::string make_root_among(const Places& places, const std::vector<std::string>& shared) {
  std::vector<std::string> avoided = shared;
  for (const auto& folder : shared) {
    if (folder.starts_with('/')) avoided.push_back(places.mounts.resolve(folder));
  }
  std::vector<Place> candidates = places.candidates;
  std::ranges::stable_partition(candidates, [&](const Place& place) {
    if (unfit_for_state(place.path, places.mounts, avoided)) return false;
    const std::string root = places.mounts.resolve(place.path);
    return !unfit_for_state(root, places.mounts, avoided) && file_exists(root + "/programs");
  });
  std::string cause = "found no private place on a local disk for beoctl's files";
  for (const auto& place : candidates) {
    const auto why = prepare(place, places, avoided);
    if (!why) return places.mounts.resolve(place.path);
    cause += "\n" + place.path + " " + *why;
  }
  throw Error(cause,
              "sudo install -d -m 1777 /var/lib/beo, or set XDG_STATE_HOME to a local folder");
}

std::string head_pointer_path() { return home_folder() + "/.config/beo/head"; }

void write_head_pointer() {
  if (!file_exists(home_folder()) || named_head() == host_name()) return;
  try {
    make_folders(parent_of(head_pointer_path()));
    replace_file(head_pointer_path(), host_name() + "\n", 0644);
  } catch (const Error&) {
    return;  // the cluster works without it
  }
}

void remove_head_pointer() {
  if (named_head() == host_name()) unlink(head_pointer_path().c_str());
}

std::optional<std::string> other_head() {
  std::string head = named_head();
  if (head.empty() || head == host_name()) return std::nullopt;
  return head;
}

}  // namespace beo
