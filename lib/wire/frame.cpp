#include "lib/wire/frame.h"

#include <endian.h>

#include <algorithm>
#include <cstring>

#include "lib/base/error.h"

namespace beo::wire {
namespace {

constexpr size_t length_bytes = sizeof(uint32_t);
constexpr size_t read_bytes = 256 << 10;
constexpr size_t cheap_to_move = 16 << 10;

void append_length(std::string& out, size_t bytes) {
  const uint32_t length = htole32(static_cast<uint32_t>(bytes));
  out.reserve(out.size() + sizeof length + bytes);
  out.append(reinterpret_cast<const char*>(&length), sizeof length);
}

}  // namespace

void append_frame(std::string& out, const Message& message) {
  append_length(out, message.ByteSizeLong());
  message.AppendToString(&out);
}

void append_frame(std::string& out, std::string_view serialised) {
  append_length(out, serialised.size());
  out += serialised;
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
