#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "daemon/controller/store/store.h"

namespace beo::controller {

// Keeps the logs of finished jobs within the limits on their total size and their age.
class LogStore {
 public:
  LogStore(std::string folder, Store& store, const wire::Settings& settings);

  [[nodiscard]] std::string folder_of(uint64_t job) const;

  // The limit for each running job, given the sizes of their logs. It is below the configured one
  // only as far as the total demands, so the largest logs are cut first.
  [[nodiscard]] uint64_t limit_among(std::vector<uint64_t> sizes) const;

  // Whether the disk can take that much more, and still have room for the database.
  [[nodiscard]] bool has_room(uint64_t bytes) const;

  // A job has ended, or its log has shrunk since.
  void add_finished(const wire::Job& job, uint64_t bytes);

  // Removes its log and its record.
  void discard(uint64_t job);

  // Removes the oldest logs first, but none that `is_open`.
  void prune(uint64_t running_bytes, const std::function<bool(uint64_t)>& is_open);

 private:
  std::string folder_;
  Store& store_;
  const wire::Settings& settings_;
  std::optional<uint64_t> total_;
};

}  // namespace beo::controller
