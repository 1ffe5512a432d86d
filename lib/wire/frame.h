// Every socket carries frames: four bytes of length, little-endian, then one protobuf message.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace beo::wire {

// Peers state this in their first message. Add fields freely; raise it only for a change that an
// older peer would misread.
inline constexpr uint32_t protocol_version = 1;

// Room for the largest command line and environment that Linux allows.
inline constexpr size_t max_frame_bytes = size_t{16} << 20;

void append_frame(std::string& out, std::string_view payload);

// Cuts a byte stream into frames.
class FrameReader {
 public:
  void feed(std::string_view bytes);

  // The next whole frame, valid until the next feed. Throws on one that is too large.
  [[nodiscard]] std::optional<std::string_view> next();

 private:
  std::string buffer_;
  size_t start_ = 0;
};

template <typename Message>
[[nodiscard]] std::optional<Message> parse(std::string_view payload) {
  Message message;
  if (!message.ParseFromArray(payload.data(), static_cast<int>(payload.size())))
    return std::nullopt;
  return message;
}

}  // namespace beo::wire
