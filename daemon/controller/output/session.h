// A job's log and input, and those who watch it. Output goes to the log first and viewers read from
// there at their own pace, so none can slow a rank. The exception is a viewer that is owed every
// byte: when it falls behind, the steps get no acknowledgement, and their ranks wait.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "daemon/controller/api/client.h"
#include "daemon/controller/output/input_fan.h"
#include "lib/base/clock.h"
#include "lib/joblog/job_log.h"

namespace beo::controller {

class Session {
 public:
  using SendToStep = std::function<void(const std::string& node, const wire::ToStep&)>;

  Session(wire::Job job, const std::string& log_folder, SendToStep send);

  // For a moment, keeps all output for a viewer that is about to connect or come back.
  void await_owed_viewer(Time until) { awaited_until_ = until; }

  // While a task runs, its output also goes to its array's log, with its index for a rank.
  void join(Session& array) { array_ = &array; }

  void update(const wire::Job& job);
  void node_linked(const std::string& node);
  void add_output(const std::string& node, wire::FromStep& news, bool has_room);
  void input_taken(const std::string& node, const wire::InputTaken& taken);
  void tick(Time now);
  void set_limit(uint64_t bytes) { limit_ = bytes; }
  void trim();

  void watch(Client& client, const wire::Watch& request, wire::Watching start);
  void leave(Client& client);
  void feed(Client& client);

  // So that a viewer who has cancelled need not sit through a backlog.
  void skip_ahead(Client& client);

  // Passes input or a new window size on, if this viewer may type.
  void send_input(Client& client, wire::ToStep order);

  // The same for an exec, whose input goes to every node. False if it cannot be stored.
  [[nodiscard]] bool spread(Client& client, wire::Input input);

  [[nodiscard]] const wire::Job& job() const { return job_; }
  [[nodiscard]] const JobLog& log() const { return log_; }
  [[nodiscard]] bool is_watched() const { return !viewers_.empty(); }
  [[nodiscard]] bool awaits_viewer() const { return awaited_until_.has_value(); }
  [[nodiscard]] bool has_owner() const;
  [[nodiscard]] const std::map<uint32_t, Time>& last_outputs() const { return last_outputs_; }

 private:
  struct Viewer {
    wire::Watch request;
    uint64_t cursor = 0;
    uint64_t stop_at = UINT64_MAX;
    bool finished = false;
    bool knows_job = true;
  };

  void send_backlog(Client& client, Viewer& viewer, size_t most_bytes);
  void store(wire::LogRecord& record, bool has_room);
  [[nodiscard]] bool is_owed() const;
  void show_unlogged(const wire::LogRecord& record);
  void tell_of_job(const Client& client, Viewer& viewer) const;
  void open_input(const Client& client, const Viewer& viewer) const;
  void tell_writer(const wire::InputTaken& taken);
  void pass_input_on();
  void acknowledge(bool also_when_holding);
  [[nodiscard]] bool holds_back() const;
  [[nodiscard]] bool is_being_copied() const;
  [[nodiscard]] wire::StepId ranks_step() const;

  wire::Job job_;
  JobLog log_;
  SendToStep send_;
  Session* array_ = nullptr;
  std::optional<InputFan> fan_;
  uint64_t limit_ = UINT64_MAX;
  std::optional<Time> awaited_until_;
  std::map<Client*, Viewer> viewers_;
  // The last sequence, by index in the placement.
  std::map<int, uint64_t> unanswered_;
  std::map<uint32_t, Time> last_outputs_;  // by rank
  bool told_of_full_disk_ = false;
};

}  // namespace beo::controller
