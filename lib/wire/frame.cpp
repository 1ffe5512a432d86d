#include "lib/wire/frame.h"

#include <endian.h>

#include <cstring>

#include "lib/base/error.h"

namespace beo::wire {

void append_frame(std::string& out, std::string_view payload) {
  const uint32_t length = htole32(static_cast<uint32_t>(payload.size()));
  out.append(reinterpret_cast<const char*>(&length), sizeof length);
  out.append(payload);
}

void FrameReader::feed(std::string_view bytes) {
  buffer_.erase(0, start_);
  start_ = 0;
  buffer_.append(bytes);
}

std::optional<std::string_view> FrameReader::next() {
  const std::string_view rest = std::string_view(buffer_).substr(start_);
  uint32_t length = 0;
  if (rest.size() < sizeof length) return std::nullopt;
  std::memcpy(&length, rest.data(), sizeof length);
  length = le32toh(length);
  if (length > max_frame_bytes) {
    throw Error("a message of " + std::to_string(length) + " bytes is over the limit of 16 MiB");
  }
  if (rest.size() < sizeof length + length) return std::nullopt;
  start_ += sizeof length + length;
  return rest.substr(sizeof length, length);
}

}  // namespace beo::wire
