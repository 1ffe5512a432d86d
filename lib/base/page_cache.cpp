#include "lib/base/page_cache.h"

#include <fcntl.h>

#include <atomic>
#include <system_error>
#include <thread>

#include "lib/base/fd.h"

namespace beo {
namespace {

constexpr int most_evictions = 4;
std::atomic<int> evictions = 0;

void evict(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  sync_file_range(file.get(), 0, 0, SYNC_FILE_RANGE_WRITE_AND_WAIT);
  posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED);
  --evictions;
}

}  // namespace

void evict_soon(std::string path) {
  if (evictions >= most_evictions) return;
  ++evictions;
  try {
    std::thread(evict, std::move(path)).detach();
  } catch (const std::system_error&) {
    --evictions;
  }
}

}  // namespace beo
