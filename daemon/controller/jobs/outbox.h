// All that the job manager and its steps can do to the world. No call leads back into them.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "lib/base/clock.h"
#include "lib/wire/step.pb.h"

namespace beo::controller {

inline constexpr const char* waiting_for_room =
    "the head's disk is full; free some space, run `beoctl clean`, or lower logs.job_limit";

class Outbox {
 public:
  virtual ~Outbox() = default;

  // Lost if the node is not linked.
  virtual void send(const std::string& node, const wire::ToStep& order) = 0;

  // False if it could not be written. `durable` also survives a power cut.
  virtual bool save(const wire::Job& job, bool durable) = 0;
  [[nodiscard]] virtual std::optional<wire::Job> load(uint64_t id) = 0;

  // Makes what was saved durable: after the orders so far have left, and before any other news.
  // JobManager::synced follows.
  virtual void sync_soon() = 0;

  // Fills in the wall-clock times and, for a job that has ended, how much it printed.
  virtual void stamp(wire::Job& job) = 0;

  // In the order of their indexes.
  virtual void each_task(uint64_t array, const std::function<void(wire::Job)>& visit) = 0;

  // How long ago it started.
  [[nodiscard]] virtual Millis age_of(const wire::Job& job) = 0;

  // The job will print no more. False until all of its output is in its -o file.
  [[nodiscard]] virtual bool finish_output(const wire::Job& job, const wire::Outcome& outcome) = 0;

  // Whether the logs have room for another job, and whether this one's output waits for some.
  [[nodiscard]] virtual bool has_room() = 0;
  [[nodiscard]] virtual bool awaits_room(uint64_t id) = 0;

  virtual void notify(const wire::Job& job, const wire::JobSpec& spec) = 0;

  // For those who watch the job.
  virtual void announce(const wire::Job& job) = 0;
};

}  // namespace beo::controller
