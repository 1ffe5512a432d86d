// The -o files that are not whole yet. Each has a row in the store with its cursor, and while there
// is a controller, a writer process; see file_writer.h.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "daemon/controller/store/store.h"

namespace beo::controller {

class OutputFiles {
 public:
  // Returns the writer's process id.
  using StartWriter = std::function<pid_t(uint64_t job, const wire::OutputCursor&)>;

  OutputFiles(Store& store, StartWriter start_writer);

  [[nodiscard]] std::vector<uint64_t> jobs() const;

  // From where on the job's log is still needed, if it has a file that is being written.
  [[nodiscard]] std::optional<uint64_t> unwritten_from(uint64_t job) const;

  void begin(uint64_t job);
  void advance(uint64_t job, const wire::OutputCursor& cursor);

  // The job has ended and its file is whole, or the file cannot be written, or is another job's
  // now.
  void forget(uint64_t job);

  // Stores the cursors, and replaces the writers that have died.
  void tick();

 private:
  struct File {
    wire::OutputCursor cursor;
    uint64_t stored_offset = 0;
    pid_t writer = 0;
  };

  void store_cursor(uint64_t job, File& file);
  void start_writer(uint64_t job, File& file);

  Store& store_;
  StartWriter start_writer_;
  std::map<uint64_t, File> files_;
  std::set<pid_t> writers_;  // that have not been reaped
};

}  // namespace beo::controller
