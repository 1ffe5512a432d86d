#pragma once

#include <chrono>
#include <cstdint>

namespace beo {

// Every decision uses the monotonic clock: nodes may believe it is 1970.
using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
using Millis = std::chrono::milliseconds;

// The wall clock, only for times that are shown to people.
inline int64_t unix_millis() {
  const auto since_epoch = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<Millis>(since_epoch).count();
}

}  // namespace beo
