// What outlives the controller: nodes and their keys, and every job's record. Rows hold protobuf
// messages, so a new field needs no migration. What users filter jobs by is also a column.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "daemon/controller/store/sqlite.h"
#include "lib/wire/job.pb.h"
#include "lib/wire/node.pb.h"
#include "lib/wire/output.pb.h"

namespace beo::controller {

class Store {
 public:
  // Migrates a database of an older format. Refuses a newer one, and leaves it untouched.
  explicit Store(const std::string& path);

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
  void add_job(wire::Job& job, const wire::JobSpec& spec);
  // A task needs no adding, and has no spec of its own.
  void save_job(const wire::Job& job, bool durable);
  void remove_job(uint64_t id);

  // Makes all writes so far durable.
  [[nodiscard]] bool sync() const { return database_.sync_journal(); }

  [[nodiscard]] std::optional<wire::Job> job(uint64_t id) const;
  [[nodiscard]] wire::JobSpec spec(uint64_t id) const;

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
  [[nodiscard]] uint64_t job_with_token(uint64_t token) const;

  // Of the -o files that are not whole yet.
  [[nodiscard]] std::map<uint64_t, wire::OutputCursor> output_cursors() const;
  void save_output_cursor(uint64_t job, const wire::OutputCursor& cursor);
  void remove_output_cursor(uint64_t job);

  struct KeptLog {
    uint64_t job;
    int64_t ended_ms;
    uint64_t bytes;
  };
  void set_log_bytes(uint64_t id, uint64_t bytes);
  void mark_log_removed(uint64_t id);
  [[nodiscard]] bool is_log_removed(uint64_t id) const;
  [[nodiscard]] uint64_t total_log_bytes() const;
  [[nodiscard]] std::vector<KeptLog> oldest_logs(int count) const;

 private:
  void write(bool durable, const std::function<void()>& changes);
  void change(const char* sql, std::initializer_list<Database::Value> values);
  [[nodiscard]] int64_t number(const char* sql,
                               std::initializer_list<Database::Value> values = {}) const;

  Database database_;
  std::optional<bool> syncs_commits_;
};

}  // namespace beo::controller
