#include "lib/state/kit.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <ctime>
#include <utility>

#include "lib/base/error.h"
#include "lib/base/os/files.h"
#include "lib/state/agent_folder.h"
#include "lib/state/folder.h"
#include "lib/state/folder_lock.h"

namespace beo {
namespace {

constexpr size_t largest_program = size_t{1} << 30;

// Covers the gap between the install and the first hold.
constexpr time_t grace_seconds = 600;

uint64_t mix(uint64_t hash, const std::string& bytes) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), hash);
}

// Also repairs a kit from which a cleaner has taken files.
void write_missing(const Kit& kit, const std::string& folder) {
  for (const auto& file : kit.files) {
    const std::string path = folder + "/" + file.name;
    struct stat info{};
    if (stat(path.c_str(), &info) == 0 && std::cmp_equal(info.st_size, file.content.size())) {
      continue;
    }
    replace_file(path, file.content, 0700);
  }
}

void write_at_once(const Kit& kit, const std::string& folder) {
  const std::string draft = parent_of(folder) + "/draft";
  remove_tree(draft);
  try {
    make_folders(draft);
    write_missing(kit, draft);
    if (rename(draft.c_str(), folder.c_str()) != 0) throw_errno("cannot create " + folder);
  } catch (const Error&) {
    remove_tree(draft);
    throw;
  }
}

std::vector<std::string> kits_of_agents(const std::string& root) {
  std::vector<std::string> names;
  for (const auto& agent : list_folder(root + "/agents")) {
    const auto programs = recorded_programs(root + "/agents/" + agent);
    if (programs) names.push_back(programs->substr(programs->rfind('/') + 1));
  }
  return names;
}

void remove_if_idle(const std::string& folder) {
  const Fd kit(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  struct stat info{};
  if (!kit || fstat(kit.get(), &info) != 0) return;
  if (std::abs(std::time(nullptr) - info.st_mtime) < grace_seconds) return;
  if (flock(kit.get(), LOCK_EX | LOCK_NB) == 0) remove_tree(folder);
}

}  // namespace

Kit read_kit(const std::string& folder) {
  Kit kit;
  uint64_t hash = 0;
  for (const auto& name : list_folder(folder)) {
    const std::string path = folder + "/" + name;
    struct stat info{};
    if (stat(path.c_str(), &info) != 0 || !S_ISREG(info.st_mode)) continue;
    kit.files.push_back({name, read_file(path, largest_program)});
    hash = mix(mix(hash, name), kit.files.back().content);
  }
  if (kit.files.empty()) throw Error("found no programs in " + folder, "install beoctl again");
  kit.hash = fmt::format("{:016x}", hash);
  return kit;
}

std::string install_programs(const std::string& source_folder, const std::string& root) {
  const Kit kit = read_kit(source_folder);
  std::string folder = root + "/programs/" + kit.hash;
  make_folders(root + "/programs");
  const Fd turn = take_turn(root + "/programs");
  if (file_exists(folder)) {
    write_missing(kit, folder);
  } else {
    write_at_once(kit, folder);
  }
  utimensat(AT_FDCWD, folder.c_str(), nullptr, 0);
  return folder;
}

void prune_programs(const std::string& root) {
  const std::string programs = root + "/programs";
  if (!file_exists(programs)) return;
  const Fd turn = take_turn(programs);
  const auto named = kits_of_agents(root);
  for (const auto& name : list_folder(programs)) {
    if (std::ranges::count(named, name) == 0) remove_if_idle(programs + "/" + name);
  }
}

}  // namespace beo
