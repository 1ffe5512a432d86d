#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "daemon/step/uplink.h"

namespace beo::step {

// Rank 0's stdin. Input is acknowledged when the rank has read it, not when it arrives. That gives
// back-pressure, and lets a client leave alone what the job never reads.
class InputStream {
 public:
  explicit InputStream(Uplink& uplink) : uplink_(uplink) {}

  // Input may arrive before the rank starts.
  void add(const wire::Input& input);
  void open(Fd fd, bool is_terminal);

  void arm(Poller& poller);
  void tick(Time now);
  void close();

 private:
  struct Writer {
    uint64_t received = 0;
    uint64_t taken = 0;
  };
  struct Span {
    uint64_t writer;
    uint64_t bytes;
  };

  void write();
  void acknowledge();
  void report(uint64_t writer);

  Uplink& uplink_;
  Fd fd_;
  bool is_terminal_ = false;
  bool ended_ = false;  // close once the rest is written
  bool closed_ = false;
  std::map<uint64_t, Writer> writers_;
  std::deque<Span> spans_;  // whose the bytes are that the rank has not read
  std::string unwritten_;
  uint64_t in_pipe_ = 0;
  Millis look_interval_{1};
  std::optional<Time> next_look_;
};

}  // namespace beo::step
