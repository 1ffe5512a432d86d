// How long a job's processes get at each kind of end. All are gone well within ten seconds.
#pragma once

#include "lib/wire/step.pb.h"

namespace beo::wire {

inline Stop make_stop(uint32_t settle_ms, uint32_t grace_ms, bool success = false) {
  Stop stop;
  stop.set_settle_ms(settle_ms);
  stop.set_grace_ms(grace_ms);
  stop.set_success(success);
  return stop;
}

// What the ranks left in the background may be finishing their output.
inline Stop stop_after_success() { return make_stop(2000, 2000, true); }

// Ranks that are failing for the same reason get to say so, and the culprit to finish dying.
inline Stop stop_after_failure() { return make_stop(300, 3000); }

// Time to write a checkpoint.
inline Stop stop_on_request() { return make_stop(0, 5000); }

inline Stop stop_at_once() { return make_stop(0, 0); }

}  // namespace beo::wire
