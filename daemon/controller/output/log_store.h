// The room that logs take: it keeps them within the limits on their size and their age, and off
// the last part of the disk.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "daemon/controller/output/array_logs.h"
#include "daemon/controller/store/store.h"
#include "lib/wire/control.pb.h"

namespace beo::controller {

// The cap for each of several running logs, given their sizes. It cuts the largest first.
[[nodiscard]] uint64_t share_of(uint64_t room, std::vector<uint64_t> sizes);

class LogStore {
 public:
  using IsNeeded = std::function<bool(uint64_t job)>;

  LogStore(std::string folder, Store& store, const wire::Settings& settings);

  [[nodiscard]] std::string folder_of(uint64_t job) const;

  // For each running job. It is below the configured one only as far as the total demands.
  [[nodiscard]] uint64_t limit_among(std::vector<uint64_t> sizes) const;

  // Whether the disk can take that much more, and still have room for the database and the user.
  [[nodiscard]] bool has_room(uint64_t bytes) const;

  // A job has ended, or its log has shrunk since.
  void add_finished(const wire::Job& job, uint64_t bytes);

  // Between these two calls, an array's tasks share the cap of one job.
  void open_array(uint64_t array);
  void close_array(uint64_t array) { arrays_.erase(array); }
  [[nodiscard]] ArrayLogs* array(uint64_t id);
  void trim_array(uint64_t id, const IsNeeded& is_needed);

  [[nodiscard]] wire::Deleted remove(const wire::Delete& request);

  // Removes the oldest logs first.
  void prune(uint64_t running_bytes, const IsNeeded& is_needed);

 private:
  void remove_log(uint64_t job, uint64_t bytes);

  std::string folder_;
  Store& store_;
  const wire::Settings& settings_;
  uint64_t reserve_ = 0;
  std::optional<uint64_t> total_;
  std::map<uint64_t, ArrayLogs> arrays_;
  Millis saved_uptime_;
};

}  // namespace beo::controller
