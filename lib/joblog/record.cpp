#include "lib/joblog/record.h"

#include <endian.h>

#include <cstring>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "lib/wire/frame.h"

namespace beo {
namespace {

uint32_t number_at(std::string_view bytes, size_t offset) {
  uint32_t number = 0;
  std::memcpy(&number, bytes.data() + offset, sizeof number);
  return le32toh(number);
}

void put_number(std::string& bytes, size_t offset, uint32_t number) {
  number = htole32(number);
  std::memcpy(bytes.data() + offset, &number, sizeof number);
}

uint32_t checksum(std::string_view payload) {
  return XXH32(payload.empty() ? "" : &payload.front(), payload.size(), 0);
}

constexpr size_t checked_bytes = 1024;

uint32_t block_checksum(std::string_view data, size_t start) {
  return XXH3_64bits(&data[start], std::min(checked_bytes, data.size() - start));
}

// Where damage cuts a line, the rest of that line would pass for a whole one.
void add_run(std::vector<wire::LogRecord>& runs, const wire::Chunk& chunk, size_t from, size_t to,
             uint64_t position) {
  const std::string_view data = chunk.data();
  if (data.substr(from, to - from).find('\n') != std::string_view::npos) {
    if (from != 0) from = data.find('\n', from) + 1;
    if (to != data.size()) to = data.rfind('\n', to - 1) + 1;
  } else if (data.find('\n') != std::string_view::npos && to - from < 2 * checked_bytes) {
    return;
  }
  if (from >= to) return;
  wire::LogRecord& run = runs.emplace_back();
  run.set_position(position + from);
  (*run.add_chunks() = chunk).set_data(std::string(data.substr(from, to - from)));
}

}  // namespace

std::string encode_record(const wire::LogRecord& record) {
  std::string bytes(8, '\0');
  bytes.reserve(record.ByteSizeLong() + record_overhead);
  record.AppendToString(&bytes);
  put_number(bytes, 4, checksum(std::string_view(bytes).substr(8)));
  bytes.resize(bytes.size() + 4);
  reframe(bytes);
  return bytes;
}

void reframe(std::string& bytes) {
  for (const size_t at : {size_t{0}, bytes.size() - 4})
    put_number(bytes, at, bytes.size() - record_overhead);
}

bool is_framed(std::string_view bytes) {
  return bytes.size() >= record_overhead && bytes.size() >= record_size(bytes) &&
         number_at(bytes, record_size(bytes) - 4) == number_at(bytes, 0);
}

std::optional<wire::LogRecord> take_record(std::string_view& bytes) {
  if (!is_framed(bytes)) return std::nullopt;
  const uint32_t length = number_at(bytes, 0);
  const std::string_view payload = bytes.substr(8, length);
  if (number_at(bytes, 4) != checksum(payload)) return std::nullopt;
  auto record = wire::parse<wire::LogRecord>(payload);
  if (record) bytes.remove_prefix(length + record_overhead);
  return record;
}

size_t next_record(std::string_view bytes) {
  for (size_t at = 1; at < bytes.size(); ++at) {
    if (std::string_view rest = bytes.substr(at); take_record(rest)) return at;
  }
  return bytes.size();
}

void add_block_checksums(wire::LogRecord& record) {
  record.clear_block_checksums();
  for (const wire::Chunk& chunk : record.chunks()) {
    for (size_t at = 0; at < chunk.data().size(); at += checked_bytes)
      record.add_block_checksums(block_checksum(chunk.data(), at));
  }
}

std::vector<wire::LogRecord> salvage(std::string_view bytes, uint64_t position) {
  std::vector<wire::LogRecord> runs;
  const auto record = is_framed(bytes)
                          ? wire::parse<wire::LogRecord>(bytes.substr(8, number_at(bytes, 0)))
                          : std::nullopt;
  if (!record) return runs;
  const auto& checksums = record->block_checksums();
  int block = 0;
  for (const wire::Chunk& chunk : record->chunks()) {
    const size_t size = chunk.data().size();
    size_t from = 0;
    for (size_t at = 0; at < size; at += checked_bytes, ++block) {
      if (block < checksums.size() && checksums[block] == block_checksum(chunk.data(), at))
        continue;
      add_run(runs, chunk, from, at, position);
      from = std::min(size, at + checked_bytes);
    }
    add_run(runs, chunk, from, size, position);
    position += size;
  }
  return runs;
}

uint64_t record_size(std::string_view four_bytes) {
  return uint64_t{number_at(four_bytes, 0)} + record_overhead;
}

uint64_t output_bytes(const wire::LogRecord& record) {
  uint64_t sum = record.task().output_bytes();
  for (const auto& chunk : record.chunks()) sum += chunk.data().size();
  return sum;
}

wire::LogRecord seen_from_array(const wire::LogRecord& entry, wire::LogRecord of_task) {
  wire::LogRecord record;
  record.set_position(entry.position());
  record.mutable_chunks()->Swap(of_task.mutable_chunks());
  for (wire::Chunk& chunk : *record.mutable_chunks()) {
    chunk.set_task_rank(chunk.rank());
    chunk.set_rank(entry.task().index());
  }
  return record;
}

}  // namespace beo
