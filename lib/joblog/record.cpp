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

}  // namespace

std::string encode_record(const wire::LogRecord& record) {
  std::string bytes(8, '\0');
  bytes.reserve(record.ByteSizeLong() + record_overhead);
  record.AppendToString(&bytes);
  const auto length = static_cast<uint32_t>(bytes.size() - 8);
  put_number(bytes, 0, length);
  put_number(bytes, 4, checksum(std::string_view(bytes).substr(8)));
  bytes.resize(bytes.size() + 4);
  put_number(bytes, bytes.size() - 4, length);
  return bytes;
}

std::optional<wire::LogRecord> take_record(std::string_view& bytes) {
  if (bytes.size() < record_overhead || bytes.size() < record_size(bytes)) return std::nullopt;
  const uint32_t length = number_at(bytes, 0);
  const std::string_view payload = bytes.substr(8, length);
  if (number_at(bytes, 4) != checksum(payload) || number_at(bytes, 8 + length) != length) {
    return std::nullopt;
  }
  auto record = wire::parse<wire::LogRecord>(payload);
  if (record) bytes.remove_prefix(length + record_overhead);
  return record;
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
  for (wire::Chunk& chunk : *record.mutable_chunks()) chunk.set_rank(entry.task().index());
  return record;
}

}  // namespace beo
