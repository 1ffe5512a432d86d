// A record in a log file: length, checksum, a wire::LogRecord, and the length again, so that a log
// can be read backwards. The numbers are 32 bits, little-endian; the checksum is XXH32.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/wire/output.pb.h"

namespace beo {

inline constexpr size_t record_overhead = 12;

[[nodiscard]] std::string encode_record(const wire::LogRecord& record);

// Removes the first record from `bytes`. Nothing, and no change, if it is cut short or damaged.
[[nodiscard]] std::optional<wire::LogRecord> take_record(std::string_view& bytes);

// The offset of the next sound record after the first byte, or else the size of `bytes`.
[[nodiscard]] size_t next_record(std::string_view bytes);

// Whether `bytes` start with a record whose two lengths agree.
[[nodiscard]] bool is_framed(std::string_view bytes);

// Gives one record its lengths again.
void reframe(std::string& bytes);

void add_block_checksums(wire::LogRecord& record);

// The lines of a damaged record that are known to be right, in runs whose positions count from
// `position`.
[[nodiscard]] std::vector<wire::LogRecord> salvage(std::string_view bytes, uint64_t position);

// A record's size, as told by its first or last four bytes.
[[nodiscard]] uint64_t record_size(std::string_view four_bytes);

[[nodiscard]] uint64_t output_bytes(const wire::LogRecord& record);

// Whose lines a chunk has.
struct Stream {
  uint32_t rank;
  bool is_stderr;
  uint32_t task_rank;
  auto operator<=>(const Stream&) const = default;
};
[[nodiscard]] inline Stream stream_of(const wire::Chunk& chunk) {
  return {chunk.rank(), chunk.is_stderr(), chunk.task_rank()};
}

// A task's record as a part of its array's output, where its index stands for the rank.
[[nodiscard]] wire::LogRecord seen_from_array(const wire::LogRecord& entry,
                                              wire::LogRecord of_task);

}  // namespace beo
