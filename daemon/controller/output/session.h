// A job's log and input, and those who watch it. Output goes to the log first and viewers read from
// there at their own pace, so none can slow a rank. The exception is a lossless viewer, such as a
// pipe or the file of -o: when it falls behind, the steps get no acknowledgement, and their ranks
// wait. They also wait while the log has no room.
#pragma once

#include <deque>
#include <map>
#include <string>

#include "daemon/controller/api/client.h"
#include "daemon/controller/output/job_input.h"
#include "lib/base/clock.h"
#include "lib/joblog/job_log.h"

namespace beo::controller {

class Session {
 public:
  Session(wire::Job job, const std::string& log_folder, JobInput::Send send);

  void store_input(const std::string& path, JobInput::Policy policy);

  // For a moment, keeps all output for a viewer that is about to connect or come back.
  void await_lossless_viewer(Time until) { awaited_until_ = until; }

  // Keeps the log from this offset on, for the writer of the -o file.
  void set_file_cursor(std::optional<uint64_t> offset);

  // Tells that writer to finish, before the job counts as ended. `ending` is how it will end.
  void end_output(wire::Job ending);
  [[nodiscard]] bool has_ended_output() const { return ending_.has_value(); }

  // While a task is active, it reads its array's input, and its output shows in the array's log.
  void join(Session& array);

  void update(const wire::Job& job);
  void stamp(wire::Job& job) const;
  void node_linked(const std::string& node);
  void add_output(const std::string& node, wire::FromStep& news);

  // Puts into the log what `add_output` has taken. The rest `awaits_room`, and is not acknowledged.
  void store_output(const std::function<bool(uint64_t bytes)>& has_room);
  [[nodiscard]] bool awaits_room() const { return !unstored_.empty(); }

  void input_taken(const std::string& node, const wire::InputTaken& taken);
  void tick(Time now);
  void set_limit(uint64_t bytes) { limit_ = bytes; }
  void trim();

  // For a task that has ended, once its array's readers have passed it.
  void release_from_array() { kept_for_array_ = 0; }
  [[nodiscard]] bool is_over_limit() const { return log_.disk_bytes() > limit_; }

  void watch(Client& client, const wire::Watch& request, wire::Watching start);
  void leave(Client& client);
  void feed(Client& client);

  // So that a viewer who has cancelled need not sit through a backlog.
  void skip_ahead(Client& client);

  // These do nothing unless this viewer may type. False if the input could not be stored; the
  // viewer is then asked for it again.
  [[nodiscard]] bool add_input(Client& client, wire::Input input, bool has_room);
  void resize(Client& client, const wire::Resize& window);

  [[nodiscard]] const wire::Job& job() const { return job_; }
  [[nodiscard]] const JobLog& log() const { return log_; }
  [[nodiscard]] bool is_watched() const { return !viewers_.empty(); }
  [[nodiscard]] const JobInput* input() const { return input_ ? &*input_ : nullptr; }
  [[nodiscard]] bool awaits_reader() const { return awaited_until_ || file_cursor_; }

  // How much of the newest output its lossless readers may still need.
  [[nodiscard]] uint64_t unread_bytes() const;
  [[nodiscard]] bool has_owner() const;
  [[nodiscard]] bool has_copier() const;
  [[nodiscard]] bool has_feeder() const;
  [[nodiscard]] const std::map<uint32_t, Time>& last_outputs() const { return last_outputs_; }

 private:
  struct Viewer {
    wire::Watch request;
    uint64_t cursor = 0;
    uint64_t stop_at = UINT64_MAX;
    bool finished = false;
    bool knows_job = true;
  };

  struct Unstored {
    wire::LogRecord record;
    uint64_t lost_before = 0;
  };

  void send_backlog(Client& client, Viewer& viewer, size_t most_bytes);
  [[nodiscard]] bool store(Unstored& output, bool has_room);
  [[nodiscard]] bool can_do_without_log() const;
  void pass_on(wire::LogRecord& record, bool is_logged, const wire::LogRecord* of_task = nullptr);
  void add_from_task(const Session& task, const wire::LogRecord& record, bool is_logged);
  [[nodiscard]] Session& input_holder() { return array_ != nullptr ? *array_ : *this; }
  [[nodiscard]] bool lacks_a_reader() const;
  [[nodiscard]] bool is_lossless() const;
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
  JobInput::Send send_;
  Session* array_ = nullptr;
  uint64_t kept_for_array_ = 0;  // bytes at the end of its log
  std::optional<JobInput> input_;
  std::optional<uint64_t> file_cursor_;
  uint64_t limit_ = UINT64_MAX;
  std::optional<Time> awaited_until_;
  std::map<Client*, Viewer> viewers_;
  // The last sequence, by index in the placement.
  std::map<int, uint64_t> unanswered_;
  std::map<uint32_t, Time> last_outputs_;  // by rank
  bool told_of_full_disk_ = false;
  bool dropped_input_ = false;
  std::optional<wire::Job> ending_;
  std::deque<Unstored> unstored_;
};

}  // namespace beo::controller
