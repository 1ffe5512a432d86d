#include "lib/diagnosis/launch/expectation.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "lib/base/clock.h"
#include "lib/base/os/files.h"
#include "lib/diagnosis/launch/file_view.h"
#include "lib/diagnosis/launch/libraries.h"
#include "lib/share/fresh.h"
#include "lib/system/mounts.h"

namespace beo {
namespace {

// An NFS client answers `stat` from its cache for up to a minute, and Python trusts that when it
// chooses between a module and its old bytecode. So the head names what it has just changed.
// Twice the longest that NFS caches by default.
constexpr int64_t recent_seconds = 120;
// Each costs a node a call to the server.
constexpr size_t most_named = 48;
// Counts end the search, so that the outcome does not depend on how busy the head is. The time is
// for a slow file system.
constexpr int entries_in_a_folder = 500;
constexpr int entries_in_all = 1500;
constexpr Millis longest_search{250};

// Their files change all the time, and no job runs them.
bool is_of_no_interest(std::string_view name) {
  return name.starts_with('.') || name == "__pycache__";
}

// What has changed lately in these folders and, as far as a short search reaches, below them. The
// newest come first.
std::vector<std::string> recently_changed(const std::vector<std::string>& folders,
                                          int64_t now_seconds) {
  const Time deadline = Clock::now() + longest_search;
  std::vector<std::pair<int64_t, std::string>> found;
  std::set<std::pair<dev_t, ino_t>> visited;
  int entries = 0;
  for (std::deque<std::string> waiting(folders.begin(), folders.end()); !waiting.empty();
       waiting.pop_front()) {
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(waiting.front().c_str()), closedir);
    struct stat folder{};
    if (!listing || fstat(dirfd(listing.get()), &folder) != 0 ||
        !visited.emplace(folder.st_dev, folder.st_ino).second)
      continue;
    for (int count = 0;
         count < entries_in_a_folder && entries < entries_in_all && Clock::now() < deadline;
         ++count, ++entries) {
      const dirent* const entry = readdir(listing.get());
      if (entry == nullptr) break;
      struct stat info{};
      if (is_of_no_interest(entry->d_name) ||
          fstatat(dirfd(listing.get()), entry->d_name, &info,
                  AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) != 0 ||
          info.st_dev != folder.st_dev) {
        continue;
      }
      const std::string path = waiting.front() + "/" + entry->d_name;
      if (S_ISDIR(info.st_mode)) waiting.push_back(path);
      if (now_seconds - info.st_ctime <= recent_seconds) found.emplace_back(info.st_ctime, path);
    }
    if (entries >= entries_in_all || Clock::now() >= deadline) break;
  }
  std::ranges::stable_sort(found, std::greater(), [](const auto& it) { return it.first; });
  std::vector<std::string> paths;
  for (size_t i = 0; i < std::min(most_named, found.size()); ++i)
    paths.push_back(std::move(found[i].second));
  return paths;
}

// `prog *.dat` may name thousands.
constexpr int most_arguments = 200;

class Collector {
 public:
  Collector(const wire::JobSpec& job, wire::Expectation& expectation) : expectation_(expectation) {
    const MountTable mounts = MountTable::of_this_machine();
    for (const std::string& share : job.share_paths())
      shares_.push_back({share, mounts.resolve(share)});
  }

  bool add(const std::string& path) {
    struct stat file{};
    struct stat root{};
    Share* const share = added_.insert(path).second ? share_of(path) : nullptr;
    if (share == nullptr || stat(path.c_str(), &file) != 0 || stat(share->real.c_str(), &root) != 0)
      return false;
    // Another file system below the share may be each node's own scratch disk.
    if (file.st_dev != root.st_dev) {
      expectation_.add_changed(path);
      return true;
    }
    wire::FileView view;
    if (view_file(path, view) != 0) return false;
    *expectation_.add_files() = view;
    wire::FileView top;
    if (!std::exchange(share->is_used, true) && view_file(share->name, top) == 0)
      *expectation_.add_shares() = top;
    return true;
  }

  // A node may still remember the file, or not know of the folder that is to hold it.
  bool add_absent(const std::string& path) {
    std::string folder = folder_of(path);
    while (folder.size() > 1 && !file_exists(folder)) folder = folder_of(folder);
    if (folder == "." || added_.contains(folder) || share_of(folder) == nullptr) return false;
    expectation_.add_changed(*added_.insert(folder).first);
    return true;
  }

  // Beside the job's own files lie the modules that they import.
  void add_recent(const std::vector<std::string>& files) {
    std::vector<std::string> folders;
    for (const std::string& file : files) {
      const std::string folder =
          std::filesystem::is_directory(file, ignored_) ? file : folder_of(file);
      if (std::ranges::count(folders, folder) == 0 && share_of(folder) != nullptr)
        folders.push_back(folder);
    }
    for (std::string& path : recently_changed(folders, expectation_.seen_ns() / 1'000'000'000))
      expectation_.add_changed(std::move(path));
  }

  // On the head alone, /mirror may be a link. The loader gives paths with that link resolved.
  [[nodiscard]] std::string as_nodes_know(const std::string& path) const {
    for (const Share& share : shares_) {
      if (is_under(path, share.real)) return share.name + path.substr(share.real.size());
    }
    return path;
  }

 private:
  struct Share {
    std::string name;
    std::string real;
    bool is_used = false;
  };

  // By where it really lies: a link on the share may lead to a file that each node has for itself.
  Share* share_of(const std::string& path) {
    const std::string real = std::filesystem::canonical(path, ignored_);
    const auto found =
        std::ranges::find_if(shares_, [&](const Share& it) { return is_under(real, it.real); });
    return found == shares_.end() ? nullptr : &*found;
  }

  wire::Expectation& expectation_;
  std::vector<Share> shares_;
  std::set<std::string> added_;
  std::error_code ignored_;
};

}  // namespace

wire::Expectation expect_of(const wire::JobSpec& job) {
  wire::Expectation expectation;
  expectation.set_seen_ns(
      std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count());
  const wire::Command& command = job.command();
  Refresher().refresh(command.directory());  // the head may be an NFS client too
  if (chdir(command.directory().c_str()) != 0) return expectation;

  Collector collector(job, expectation);
  collector.add(command.directory());
  const Program program = find_program(command);
  std::vector<std::string> own{"."};
  for (const std::string& file : program.files) {
    if (collector.add(file)) own.push_back(file);
  }
  for (const std::string& library : find_libraries(program, command).found) {
    expectation.add_libraries(collector.as_nodes_know(library));
    collector.add(*expectation.libraries().rbegin());
  }
  int arguments = 0;
  for (int i = 1; i < command.argv_size() && arguments < most_arguments; ++i) {
    const std::string& word = command.argv(i);
    const std::string path = file_exists(word) ? word : word.substr(word.find('=') + 1);
    if (collector.add(path)) own.push_back(path);
    if (own.back() == path || collector.add_absent(path)) ++arguments;
  }
  collector.add_recent(own);
  return expectation;
}

}  // namespace beo
