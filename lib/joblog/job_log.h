// A job's output on the head's disk: a folder of segment files, each named by the offset at which
// it starts. Offsets never change, so a viewer needs nothing but a cursor, and the middle of a log
// is dropped by removing files.
//
// An array's log is a view of its tasks' logs, which lie beside it. Its records only say where in
// those each piece of output is, in the order of arrival, and reading it fetches the pieces.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/os/fd.h"
#include "lib/wire/output.pb.h"

namespace beo {

class JobLog {
 public:
  // The folder need not exist. A log that a crash cut short ends at its last whole record.
  explicit JobLog(std::string folder, bool is_array = false);

  // What `disk_bytes` would be, without reading a file.
  [[nodiscard]] static uint64_t bytes_in(const std::string& folder);

  // Whether this output is new: a step sends again what it has not seen acknowledged.
  [[nodiscard]] bool is_new(uint32_t source, uint64_t sequence, uint32_t attempt = 0) const;

  // `record` has source, sequence and chunks; both calls give it its position. False, with no
  // change to the log, if it cannot be written.
  [[nodiscard]] bool append(wire::LogRecord& record, uint64_t limit);
  void count_as_lost(wire::LogRecord& record);

  // The record for its array's log, given this task's last one.
  [[nodiscard]] wire::LogRecord entry_for_last(uint32_t index, const wire::LogRecord& last) const;

  // Output that never reached the head.
  void skip(uint64_t bytes);

  // Drops segments from the middle until the log is within `limit`, but none at or after `keep`.
  void trim(uint64_t limit, uint64_t keep);

  struct Piece {
    std::string records;  // whole ones, whose checksums are the reader's to test; none at the end
    uint64_t next_offset;
    bool is_damaged = false;  // in a way that the records do not show
  };
  // Starts at the first record that still exists at or after `offset`.
  [[nodiscard]] Piece read(uint64_t offset) const;

  struct Earlier {
    wire::LogRecord record;
    uint64_t offset;
  };
  [[nodiscard]] std::optional<Earlier> before(uint64_t offset) const;

  // About how much a reader at `offset` has still to read.
  [[nodiscard]] uint64_t bytes_after(uint64_t offset) const;

  [[nodiscard]] uint64_t end() const { return end_; }
  [[nodiscard]] uint64_t disk_bytes() const { return disk_bytes_; }
  [[nodiscard]] uint64_t printed_bytes() const { return position_; }
  [[nodiscard]] uint64_t lost_bytes() const { return lost_; }

 private:
  [[nodiscard]] std::string path_of(uint64_t start) const;
  [[nodiscard]] std::string read_at(uint64_t start, uint64_t offset, uint64_t count) const;
  [[nodiscard]] Piece read_stored(uint64_t offset) const;
  [[nodiscard]] std::optional<Earlier> stored_before(uint64_t offset) const;
  [[nodiscard]] std::vector<wire::LogRecord> fetch(const wire::LogRecord& entry, uint64_t offset,
                                                   bool& is_damaged) const;
  bool recover_last_segment();
  bool start_segment();
  void evict_older_segment() const;
  void advance(const wire::LogRecord& record);

  std::string folder_;
  bool is_array_;
  std::map<uint64_t, uint64_t> segments_;  // start to size, without the file's header
  Fd writer_;
  mutable Fd reader_;
  mutable uint64_t reader_start_ = 0;
  std::vector<uint64_t> sequences_;  // the last of each source
  uint32_t attempt_ = 0;
  uint64_t last_offset_ = 0;
  uint64_t end_ = 0;
  uint64_t disk_bytes_ = 0;
  uint64_t position_ = 0;
  uint64_t lost_ = 0;
};

}  // namespace beo
