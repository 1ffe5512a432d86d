#include "daemon/controller/jobs/transitions.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace beo::controller {

void enter(wire::Job& job, wire::JobState next) {
  using enum wire::JobState;
  static constexpr std::pair<wire::JobState, wire::JobState> transitions[] = {
      {QUEUED, STARTING},       // the scheduler has placed it
      {QUEUED, RUNNING},        // an array, as its first task is placed
      {QUEUED, CANCELLED},      // by its user, its parent or its predecessor
      {QUEUED, FAILED},         // no node that is left could ever run it
      {STARTING, RUNNING},      // every node is ready
      {STARTING, STOPPING},     // a node refused or was lost, or it was cancelled
      {STARTING, COMPLETING},   // a power cut took the record of its launch
      {RUNNING, COMPLETING},    // every rank has ended well
      {RUNNING, STOPPING},      // a failure, a time limit or a cancellation
      {RUNNING, SUCCEEDED},     // an exec or an array, whose parts end one by one
      {RUNNING, FAILED},        // the same
      {RUNNING, TIMEOUT},       // the same
      {COMPLETING, STOPPING},   // it was killed, or lost a node, before its output was in
      {COMPLETING, SUCCEEDED},  // its processes are gone, and its output is written
      {COMPLETING, FAILED},     // the same, but a rank had failed after MPI_Finalize
      {STOPPING, SUCCEEDED},    // the kill came too late to change the result
      {STOPPING, FAILED},       // its processes are gone
      {STOPPING, CANCELLED},    // the same
      {STOPPING, TIMEOUT},      // the same
      {FAILED, QUEUED},         // --restart
      {TIMEOUT, QUEUED},        // the same
  };
  if (std::ranges::count(transitions, std::pair(job.state(), next)) == 0) {
    throw std::logic_error("a job cannot go from " + JobState_Name(job.state()) + " to " +
                           JobState_Name(next));
  }
  job.set_state(next);
}

}  // namespace beo::controller
