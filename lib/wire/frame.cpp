#include "lib/wire/frame.h"

#include <endian.h>
#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "lib/base/error.h"

namespace beo::wire {
namespace {

constexpr size_t length_bytes = sizeof(uint32_t);
constexpr size_t read_bytes = 256 << 10;
constexpr size_t cheap_to_move = 16 << 10;

}  // namespace

std::string field_start(int number, size_t bytes) {
  using Writer = google::protobuf::io::CodedOutputStream;
  constexpr uint32_t length_delimited = 2;
  std::array<uint8_t, 16> start{};
  uint8_t* end = Writer::WriteTagToArray((static_cast<uint32_t>(number) << 3) | length_delimited,
                                         start.data());
  end = Writer::WriteVarint64ToArray(bytes, end);
  return {start.data(), end};
}

size_t size_of(Parts parts) {
  size_t size = 0;
  for (const std::string_view part : parts) size += part.size();
  return size;
}

void append_frame(std::string& out, Parts payload) {
  const size_t size = size_of(payload);
  const uint32_t length = htole32(static_cast<uint32_t>(size));
  out.reserve(out.size() + sizeof length + size);
  out.append(reinterpret_cast<const char*>(&length), sizeof length);
  for (const std::string_view part : payload) out.append(part);
}

void FrameReader::feed(std::string_view bytes) {
  make_room(bytes.size());
  std::ranges::copy(bytes, buffer_.get() + end_);
  filled(bytes.size());
}

std::span<char> FrameReader::room() {
  const size_t length = next_length().value_or(0);
  const size_t bytes =
      length < read_bytes / 4 || has_frame()
          ? read_bytes
          : std::min(read_bytes, start_ + length_bytes + length - end_ + cheap_to_move);
  make_room(bytes);
  return {buffer_.get() + end_, bytes};
}

void FrameReader::make_room(size_t bytes) {
  const size_t held = end_ - start_;
  if (capacity_ - end_ >= bytes && (start_ == 0 || held > cheap_to_move)) return;
  std::unique_ptr<char[]> old;
  const char* const kept = buffer_.get() + start_;
  if (capacity_ < held + bytes) {
    capacity_ = 2 * (held + bytes);
    old = std::exchange(buffer_, std::make_unique_for_overwrite<char[]>(capacity_));
  }
  if (held != 0) std::memmove(buffer_.get(), kept, held);
  start_ = 0;
  end_ = held;
}

void FrameReader::shrink() {
  if (start_ == end_) *this = {};
}

std::optional<size_t> FrameReader::next_length() const {
  uint32_t length = 0;
  if (end_ - start_ < length_bytes) return std::nullopt;
  std::memcpy(&length, buffer_.get() + start_, length_bytes);
  return le32toh(length);
}

bool FrameReader::has_frame() const {
  const auto length = next_length();
  return length && end_ - start_ - length_bytes >= *length;
}

std::optional<std::string_view> FrameReader::next() {
  const size_t length = next_length().value_or(0);
  if (length > max_frame_bytes) {
    throw Error("a message of " + std::to_string(length) + " bytes is over the limit of 16 MiB");
  }
  if (!has_frame()) return std::nullopt;
  start_ += length_bytes + length;
  return std::string_view(buffer_.get() + start_ - length, length);
}

}  // namespace beo::wire
