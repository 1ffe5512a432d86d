// What outlives the controller: nodes and their keys, and every job's record. Rows hold protobuf
// messages, so a new field needs no migration. What users filter jobs by is also a column.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "daemon/controller/store/sqlite.h"
#include "lib/base/clock.h"
#include "lib/wire/job.pb.h"
#include "lib/wire/node.pb.h"
#include "lib/wire/output.pb.h"

namespace beo::controller {

// In place of a record that is gone.
[[nodiscard]] wire::Job lost_job(uint64_t id, const std::string& reason);

class Store {
 public:
  // Migrates a database of an older format. Refuses a newer one, and leaves it untouched.
  // Throws DamagedDatabase for the damage that it meets; with `checks_all`, it looks everywhere.
  explicit Store(const std::string& path, bool checks_all = false);

  [[nodiscard]] const Database& database() const { return database_; }

  // For the backup. These are called before each write, and for each id that is given out.
  std::function<void(bool concerns_nodes)> on_write = [](bool) {};
  std::function<void(uint64_t id)> on_new_job = [](uint64_t) {};

  // How far a job had come at the last sync. SQLite takes a damaged write-ahead log for a short
  // one, and says nothing; a database that has not reached its milestone shows that.
  struct Milestone {
    uint64_t job = 0;  // 0: none
    uint64_t progress = 0;
  };
  std::function<void(Milestone)> on_sync = [](Milestone) {};
  [[nodiscard]] bool has_reached(Milestone milestone) const;

  // For how long controllers have run on this store, in all. No change of the date moves it.
  [[nodiscard]] Millis uptime() const;
  void save_uptime();

  // Empty if it was never set.
  [[nodiscard]] std::string value(const std::string& key) const;
  void set_value(const std::string& key, const std::string& value);

  // The tree and the XML of a topology would be most of the controller's memory. Records come and
  // go without them, and the stored ones stay until a whole topology is saved.
  [[nodiscard]] static wire::Topology without_details(const wire::Topology& topology);
  [[nodiscard]] wire::Topology whole_topology(const std::string& node) const;
  [[nodiscard]] std::vector<wire::NodeRecord> nodes() const;
  void save_node(const wire::NodeRecord& node) { save_node(node, whole_topology(node.name())); }
  void save_node(wire::NodeRecord node, const wire::Topology& whole);
  void remove_node(const std::string& name);

  // Gives the job its id, which is never given again.
  void add_job(wire::Job& job, const wire::JobSpec& spec, bool durable = false);
  [[nodiscard]] uint64_t next_job() const;
  void skip_ids_up_to(uint64_t id);
  // A task needs no adding, and has no spec of its own.
  void save_job(const wire::Job& job, bool durable);
  // For a log whose job is not on record.
  void add_lost_job(uint64_t id, bool is_array, uint64_t log_bytes);
  // It removes some of an array's tasks first, and is false until none is left.
  bool remove_job(uint64_t id);

  // Makes all writes so far durable.
  [[nodiscard]] bool sync() const;

  [[nodiscard]] std::optional<wire::Job> job(uint64_t id) const;
  [[nodiscard]] wire::JobSpec spec(uint64_t id) const;
  [[nodiscard]] std::optional<wire::JobSpec> readable_spec(uint64_t id) const;

  // In order of id, for as long as `visit` returns true.
  void each_job(bool only_active, uint64_t after,
                const std::function<bool(wire::Job)>& visit) const;

  // The same for the tasks of an array, which `each_job` leaves out. `after` is 0, or a task.
  void each_task(uint64_t array, uint64_t after, const std::function<bool(wire::Job)>& visit) const;

  // The newest first.
  [[nodiscard]] std::vector<wire::Job> last_finished(uint64_t most) const;

  // These are 0 if there is none. Of several with one name, the newest that is active counts, or
  // else the newest.
  [[nodiscard]] uint64_t last_job() const;
  [[nodiscard]] uint64_t job_named(const std::string& name) const;
  [[nodiscard]] std::vector<uint64_t> active_jobs_named(const std::string& name, int most) const;
  [[nodiscard]] uint64_t job_with_token(uint64_t token) const;

  // Of the -o files that are not whole yet.
  [[nodiscard]] std::map<uint64_t, wire::OutputCursor> output_cursors() const;
  void save_output_cursor(uint64_t job, const wire::OutputCursor& cursor);
  void remove_output_cursor(uint64_t job);

  struct KeptLog {
    uint64_t job;
    Millis ended_uptime;
    uint64_t bytes;
    bool has_succeeded;
  };
  void set_log_bytes(uint64_t id, uint64_t bytes);
  void mark_log_removed(uint64_t id);
  [[nodiscard]] uint64_t log_bytes(uint64_t id) const;
  [[nodiscard]] bool is_log_removed(uint64_t id) const;
  [[nodiscard]] uint64_t total_log_bytes() const;
  [[nodiscard]] std::vector<KeptLog> oldest_logs(int count) const;
  [[nodiscard]] std::vector<KeptLog> logs_of_tasks(uint64_t array, int64_t most = -1) const;

 private:
  void write(bool durable, const std::function<void()>& changes);
  void commit(bool durable, const std::function<void()>& changes);
  void change_node_data(const char* sql, std::initializer_list<Database::Value> values);
  void change(const char* sql, std::initializer_list<Database::Value> values);
  [[nodiscard]] int64_t number(const char* sql,
                               std::initializer_list<Database::Value> values = {}) const;

  Database database_;
  std::optional<bool> syncs_commits_;
  Time uptime_start_;
  Milestone last_saved_;
};

}  // namespace beo::controller
