// Every socket carries frames: four bytes of length, little-endian, then one protobuf message.
#pragma once

#include <google/protobuf/message_lite.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace beo::wire {

// Peers state this in their first message. Add fields freely; raise it only for a change that an
// older peer would misread.
inline constexpr uint32_t protocol_version = 1;

// The same for what the controller and the steps say to each other. An agent with another one gets
// no job, but keeps its link, over which it can be upgraded.
inline constexpr uint32_t step_protocol_version = 1;

// Room for the largest command line and environment that Linux allows.
inline constexpr size_t max_frame_bytes = size_t{16} << 20;

using Message = google::protobuf::MessageLite;

void append_frame(std::string& out, const Message& message);

// For a relay, which passes messages on unread.
void append_frame(std::string& out, std::string_view serialised);

// Cuts a byte stream into frames.
class FrameReader {
 public:
  void feed(std::string_view bytes);

  // The same without a copy: read into the room, and say how much of it was filled. The room ends
  // soon after a large frame does, so that little of the next has to be moved.
  [[nodiscard]] std::span<char> room();
  void filled(size_t bytes) { end_ += bytes; }

  // The next whole frame, valid until any other call. Throws on one that is too large.
  [[nodiscard]] std::optional<std::string_view> next();

  [[nodiscard]] bool has_frame() const;

  // Frees the buffer, if it holds nothing.
  void shrink();

 private:
  [[nodiscard]] std::optional<size_t> next_length() const;
  void make_room(size_t bytes);

  std::unique_ptr<char[]> buffer_;
  size_t capacity_ = 0;
  size_t start_ = 0;
  size_t end_ = 0;
};

template <typename Parsed>
[[nodiscard]] std::optional<Parsed> parse(std::string_view payload) {
  Parsed message;
  if (!message.ParseFromArray(payload.data(), static_cast<int>(payload.size())))
    return std::nullopt;
  return message;
}

}  // namespace beo::wire
