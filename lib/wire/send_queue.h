#pragma once

#include <list>
#include <string>

#include "lib/wire/frame.h"

namespace beo::wire {

// Bytes on their way into a non-blocking socket. Small frames share a segment and a large one has
// its own, so nothing is moved again once it is here, and an empty queue holds no memory.
class SendQueue {
 public:
  void add_frame(Parts payload);
  void add_segment(std::string bytes);

  // Not once sending has begun.
  [[nodiscard]] std::string take_segment();

  // Sends what the socket takes now. If it is broken, drops everything and returns false.
  bool send_to(int socket);

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

 private:
  std::list<std::string> segments_;
  size_t sent_ = 0;  // of the first
  size_t size_ = 0;
};

}  // namespace beo::wire
