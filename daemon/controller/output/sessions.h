// The sessions that are open: one for each active job, and for each finished one that is still
// read.
#pragma once

#include <map>
#include <vector>

#include "daemon/controller/output/log_store.h"
#include "daemon/controller/output/output_files.h"
#include "daemon/controller/output/session.h"
#include "lib/state/places.h"

namespace beo::controller {

class Sessions {
 public:
  Sessions(ControllerFolder folder, Store& store, const wire::Settings& settings,
           JobInput::Send send, OutputFiles::StartWriter start_writer);

  // For a job that has not ended, new or from before a restart.
  void open_active(const wire::Job& job, const wire::JobSpec& spec, Time now);

  // After a restart, once those are open: takes up the -o files, and removes unneeded input.
  void recover();

  Session& open(const wire::Job& job);
  [[nodiscard]] bool is_shorter_than_recorded(uint64_t job) const { return open_.at(job).is_short; }
  [[nodiscard]] Session* find(uint64_t job);
  [[nodiscard]] const ControllerFolder& folder() const { return folder_; }
  [[nodiscard]] bool has_room(uint64_t bytes) const { return log_store_.has_room(bytes); }

  // Returns why the job must be cancelled, if it cannot do without input that finds no room.
  [[nodiscard]] std::optional<std::string> add_input(Client& client, const wire::Input& input);

  // Throws if a job that has not ended writes the same -o file.
  void check_output_name(const wire::JobSpec& spec, uint64_t id) const;

  // Throws if the log is being read.
  [[nodiscard]] wire::Deleted remove(const wire::Delete& request);

  // These are the job manager's; see Outbox.
  void update(const wire::Job& job);
  void stamp(wire::Job& job);
  [[nodiscard]] bool awaits_room(uint64_t job) const;
  [[nodiscard]] bool finish_output(const wire::Job& job, const wire::Outcome& outcome);

  // From the writer of the job's -o file.
  void copied(uint64_t job, const wire::OutputCursor& cursor);
  [[nodiscard]] bool is_finishing_files() const;  // of jobs that have ended

  void node_linked(const std::string& node);
  void on_news(const std::string& node, wire::FromStep& news);
  void leave(Client& client);
  void tick(Time now);

  // Active jobs whose client has gone, though they need it.
  struct Abandoned {
    enum By { owner, feeder, copier };
    uint64_t job;
    By by;
  };
  [[nodiscard]] std::vector<Abandoned> abandoned(Time now) const;

  // Queued jobs that a `down` or a reboot would cut off from a pipe that they read or write.
  [[nodiscard]] std::vector<const wire::Job*> tied_to_clients() const;

 private:
  struct Entry {
    Session session;
    uint64_t stored_bytes = 0;
    std::optional<Time> needs_owner_from;
    // When a client in the background counts as gone, unless it is seen again.
    std::optional<Time> needs_feeder_from;
    std::optional<Time> needs_copier_from;
    std::string output_name;
    bool is_short = false;
    bool is_distant = false;
    bool needs_client = false;
    bool has_feeder = false;
    bool has_file = false;
    uint64_t input_bytes = 0;
  };

  [[nodiscard]] std::string input_path(uint64_t job) const;
  void count_input(Entry& entry);
  void tend_file(Entry& entry);
  void claim_output_name(Entry& entry, const wire::JobSpec& spec);
  void store_output(Session& session);
  [[nodiscard]] uint64_t share_limits();
  [[nodiscard]] bool is_needed(uint64_t job) const;
  void close(uint64_t job);
  void close_if_ended(uint64_t job);
  [[nodiscard]] bool is_read_through_array(const wire::Job& task) const;

  ControllerFolder folder_;
  Store& store_;
  const wire::Settings& settings_;
  LogStore log_store_;
  OutputFiles files_;
  JobInput::Send send_;
  std::map<uint64_t, Entry> open_;
  std::map<std::string, uint64_t> output_names_;  // with the job that has each
  uint64_t input_bytes_ = 0;                      // of all jobs
};

}  // namespace beo::controller
