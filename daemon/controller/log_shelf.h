#pragma once

#include <functional>
#include <string>

#include "daemon/controller/store.h"

namespace beo::controller {

// Keeps the logs of finished jobs within the limits on their total size and their age.
class LogShelf {
 public:
  LogShelf(std::string folder, Store& store, const wire::Settings& settings);

  [[nodiscard]] std::string folder_of(uint64_t job) const;

  // The limit for each of this many running jobs, so that they too stay within the total.
  [[nodiscard]] uint64_t limit_for(size_t running_jobs) const;

  // Whether the disk can take that much more, and still have room for the database.
  [[nodiscard]] bool has_room(uint64_t bytes) const;

  // `counted_bytes` is what an earlier call said of this log.
  void shelve(uint64_t job, uint64_t bytes, uint64_t counted_bytes);

  // Removes the oldest logs first, but none that `is_open`.
  void prune(uint64_t running_bytes, const std::function<bool(uint64_t)>& is_open);

 private:
  std::string folder_;
  Store& store_;
  const wire::Settings& settings_;
  uint64_t total_;
};

}  // namespace beo::controller
