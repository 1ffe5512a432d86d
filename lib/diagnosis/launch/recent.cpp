#include "lib/diagnosis/launch/recent.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <deque>
#include <memory>
#include <set>

#include "lib/base/clock.h"

namespace beo {
namespace {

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

}  // namespace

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

}  // namespace beo
