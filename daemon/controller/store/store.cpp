#include "daemon/controller/store/store.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "daemon/controller/store/schema.h"
#include "lib/base/error.h"
#include "lib/base/text.h"
#include "lib/wire/frame.h"
#include "lib/wire/job_facts.h"

namespace beo::controller {
namespace {

template <typename Message>
Message decode(std::string_view bytes) {
  auto message = wire::parse<Message>(bytes);
  if (!message) throw DamagedDatabase("the controller's database holds a damaged record");
  return std::move(*message);
}

// One damaged record must not hide the others.
wire::Job job_in(const Database::Rows& row) {
  auto job = wire::parse<wire::Job>(row.bytes(1));
  if (!job) return lost_job(row.number(0), "its record is damaged");
  job->set_id(row.number(0));
  return std::move(*job);
}

Store::Milestone milestone_of(const wire::Job& job) {
  const int phase = wire::has_ended(job) ? 2 : wire::is_running(job) ? 1 : 0;
  return {job.id(), uint64_t{job.attempt()} * 3 + phase};
}

std::vector<Store::KeptLog> logs_in(Database::Rows rows) {
  std::vector<Store::KeptLog> logs;
  while (rows.next()) {
    logs.push_back({static_cast<uint64_t>(rows.number(0)), Millis(rows.number(1)),
                    static_cast<uint64_t>(rows.number(2)), rows.bytes(3) == "succeeded"});
  }
  return logs;
}

int64_t key(uint64_t id) { return static_cast<int64_t>(id); }

}  // namespace

wire::Job lost_job(uint64_t id, const std::string& reason) {
  wire::Job job;
  job.set_id(id);
  job.set_owner(geteuid());
  job.set_attempt(1);
  job.set_launched(true);
  job.set_state(wire::FAILED);
  job.mutable_outcome()->set_state(wire::FAILED);
  job.mutable_outcome()->set_exit_code(exit_code::refused);
  job.mutable_outcome()->set_reason(reason);
  return job;
}

Store::Store(const std::string& path, bool checks_all) : database_(path) {
  // With one user there is no need for shared memory, whose file a full disk could not hold.
  database_.execute_script("PRAGMA locking_mode = EXCLUSIVE");
  const int64_t found = number("PRAGMA user_version");
  if (found > store_format) {
    throw Error(
        fmt::format("{} has format {}, and this beoctl knows only {}", path, found, store_format),
        "use the newer beoctl that wrote it");
  }
  database_.execute_script("PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 256");
  if (checks_all) database_.check();
  if (found < store_format) write(true, [&] { migrate(database_, found); });
  if (checks_all) std::ignore = nodes();
  uptime_start_ =
      Clock::now() -
      Millis(std::max(parse_integer(value("uptime_ms")).value_or(0),
                      number("SELECT max(ended_uptime_ms) FROM jobs WHERE log_bytes > 0")));
}

Millis Store::uptime() const {
  return std::chrono::duration_cast<Millis>(Clock::now() - uptime_start_);
}

// It is not worth a new backup.
void Store::save_uptime() {
  commit(false, [&] {
    database_.execute("REPLACE INTO facts VALUES (?, ?)",
                      {"uptime_ms", std::to_string(uptime().count())});
  });
}

void Store::write(bool durable, const std::function<void()>& changes) {
  on_write(false);
  commit(durable, changes);
}

void Store::change_node_data(const char* sql, std::initializer_list<Database::Value> values) {
  on_write(true);
  commit(true, [&] { database_.execute(sql, values); });
}

// A durable write makes all the writes before it durable too.
void Store::commit(bool durable, const std::function<void()>& changes) {
  if (syncs_commits_ != durable) {
    database_.execute_script(durable ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL");
    syncs_commits_ = durable;
  }
  database_.execute("BEGIN", {});
  try {
    changes();
    database_.execute("COMMIT", {});
  } catch (const Error&) {
    database_.roll_back();
    throw;
  }
}

void Store::change(const char* sql, std::initializer_list<Database::Value> values) {
  write(false, [&] { database_.execute(sql, values); });
}

int64_t Store::number(const char* sql, std::initializer_list<Database::Value> values) const {
  auto rows = database_.query(sql, values);
  return rows.next() ? rows.number(0) : 0;
}

std::string Store::value(const std::string& key) const {
  auto rows = database_.query("SELECT value FROM facts WHERE key = ?", {key});
  return rows.next() ? std::string(rows.bytes(0)) : "";
}

void Store::set_value(const std::string& key, const std::string& value) {
  change_node_data("REPLACE INTO facts VALUES (?, ?)", {key, value});
}

std::vector<wire::NodeRecord> Store::nodes() const {
  std::vector<wire::NodeRecord> nodes;
  for (auto rows = database_.query("SELECT record FROM nodes"); rows.next();) {
    wire::NodeRecord& node = nodes.emplace_back(decode<wire::NodeRecord>(rows.bytes(0)));
    *node.mutable_topology() = without_details(node.topology());
  }
  return nodes;
}

wire::Topology Store::without_details(const wire::Topology& topology) {
  wire::Topology brief = topology;
  brief.clear_root();
  std::string().swap(*brief.mutable_xml());
  return brief;
}

wire::Topology Store::whole_topology(const std::string& node) const {
  auto rows = database_.query("SELECT record FROM nodes WHERE name = ?", {node});
  return rows.next() ? decode<wire::NodeRecord>(rows.bytes(0)).topology() : wire::Topology();
}

void Store::save_node(wire::NodeRecord node, const wire::Topology& whole) {
  *node.mutable_topology() = whole;
  const std::string bytes = node.SerializeAsString();
  if (number("SELECT record = ? FROM nodes WHERE name = ?", {bytes, node.name()}) != 0) return;
  change_node_data("REPLACE INTO nodes VALUES (?, ?)", {node.name(), bytes});
}

void Store::remove_node(const std::string& name) {
  change_node_data("DELETE FROM nodes WHERE name = ?", {name});
}

void Store::add_job(wire::Job& job, const wire::JobSpec& spec, bool durable) {
  write(durable, [&] {
    database_.execute(
        "INSERT INTO jobs (name, token, owner, submitted_ms, record) VALUES (?, ?, ?, ?, ?)",
        {job.name(), key(spec.token()), key(job.owner()), job.submitted_ms(),
         job.SerializeAsString()});
    job.set_id(database_.last_row());
    database_.execute("INSERT INTO specs VALUES (?, ?)", {key(job.id()), spec.SerializeAsString()});
  });
  on_new_job(job.id());
  last_saved_ = milestone_of(job);
  if (durable) on_sync(last_saved_);
}

uint64_t Store::next_job() const {
  return number("SELECT seq FROM sqlite_sequence WHERE name = 'jobs'") + 1;
}

// SQLite counts on from the highest id that the table has ever had.
void Store::skip_ids_up_to(uint64_t id) {
  if (id < next_job()) return;
  write(true, [&] {
    database_.execute("INSERT INTO jobs (id, name, token, record) VALUES (?, '', 0, '')",
                      {key(id)});
    database_.execute("DELETE FROM jobs WHERE id = ?", {key(id)});
  });
}

void Store::add_lost_job(uint64_t id, bool is_array, uint64_t log_bytes) {
  wire::Job job = lost_job(id, "its record was lost with the database");
  if (is_array) job.mutable_tasks();
  job.set_ended_ms(unix_millis());
  job.set_log_bytes(log_bytes);
  change("INSERT INTO jobs (id, name, token, owner, record) VALUES (?, '', 0, ?, '')",
         {key(id), key(job.owner())});
  save_job(job, false);
}

void Store::save_job(const wire::Job& job, bool durable) {
  // A sync for each would take longer than a short task, so the job manager asks for one for many.
  const bool is_task = wire::is_task(job.id());
  write(durable && !is_task, [&] {
    if (is_task) {
      database_.execute(
          "INSERT OR IGNORE INTO jobs (id, name, token, owner, submitted_ms, record) "
          "VALUES (?, '', 0, ?, ?, '')",
          {key(job.id()), key(job.owner()), job.submitted_ms()});
    }
    database_.execute(
        "UPDATE jobs SET state = CAST(? AS TEXT), started_ms = ?, record = ? WHERE id = ?",
        {wire::state_word(job.state()), job.started_ms(), job.SerializeAsString(), key(job.id())});
    // Apart, since naming these columns writes three indexes too.
    if (!wire::has_ended(job)) return;
    database_.execute(
        "UPDATE jobs SET active = 0, ended_ms = ?, ended_uptime_ms = ?, log_bytes = ? WHERE id = ?",
        {job.ended_ms(), uptime().count(), key(job.log_bytes()), key(job.id())});
  });
  last_saved_ = milestone_of(job);
  if (durable && !is_task) on_sync(last_saved_);
}

bool Store::sync() const {
  if (!database_.sync_journal()) return false;
  on_sync(last_saved_);
  return true;
}

bool Store::has_reached(Milestone milestone) const {
  const auto found = job(milestone.job);
  return milestone.job == 0 || (found && milestone_of(*found).progress >= milestone.progress);
}

bool Store::remove_job(uint64_t id) {
  on_sync(last_saved_ = {});
  const int64_t first = key(wire::task_id(id, 0));
  const int64_t last = key(wire::task_id(id, UINT32_MAX));
  change("DELETE FROM jobs WHERE id IN (SELECT id FROM jobs WHERE id BETWEEN ? AND ? LIMIT 2000)",
         {first, last});
  if (number("SELECT 1 FROM jobs WHERE id BETWEEN ? AND ?", {first, last}) != 0) return false;
  write(false, [&] {
    database_.execute("DELETE FROM jobs WHERE id = ?", {key(id)});
    database_.execute("DELETE FROM specs WHERE id = ?", {key(id)});
  });
  return true;
}

std::optional<wire::Job> Store::job(uint64_t id) const {
  auto rows = database_.query("SELECT id, record FROM jobs WHERE id = ?", {key(id)});
  if (!rows.next()) return std::nullopt;
  return job_in(rows);
}

wire::JobSpec Store::spec(uint64_t id) const {
  if (auto found = readable_spec(id)) return std::move(*found);
  throw Error(fmt::format("the command of job {} is not on record", wire::job_label(id)));
}

std::optional<wire::JobSpec> Store::readable_spec(uint64_t id) const {
  auto rows = database_.query("SELECT spec FROM specs WHERE id = ?", {key(wire::whole_job(id))});
  auto spec = rows.next() ? wire::parse<wire::JobSpec>(rows.bytes(0)) : std::nullopt;
  // 0.1.0 did not store that a job with --mpi-arg runs its mpirun as a script.
  if (spec && !spec->mpi_arguments().empty()) spec->set_is_script(true);
  return spec;
}

void Store::each_job(bool only_active, uint64_t after,
                     const std::function<bool(wire::Job)>& visit) const {
  auto rows = database_.query(
      only_active ? "SELECT id, record FROM jobs WHERE active = 1 AND id > ? ORDER BY id"
                  : "SELECT id, record FROM jobs WHERE id > ? ORDER BY id",
      {key(after)});
  while (rows.next() && visit(job_in(rows))) continue;
}

void Store::each_task(uint64_t array, uint64_t after,
                      const std::function<bool(wire::Job)>& visit) const {
  auto rows = database_.query("SELECT id, record FROM jobs WHERE id BETWEEN ? AND ? ORDER BY id",
                              {key(after == 0 ? wire::task_id(array, 0) : after + 1),
                               key(wire::task_id(array, UINT32_MAX))});
  while (rows.next() && visit(job_in(rows))) continue;
}

std::vector<wire::Job> Store::last_finished(uint64_t most) const {
  auto rows = database_.query(
      "SELECT id, record FROM jobs WHERE +active = 0 AND id > 0 ORDER BY id DESC LIMIT ?",
      {key(most)});
  std::vector<wire::Job> jobs;
  while (rows.next()) jobs.push_back(job_in(rows));
  return jobs;
}

uint64_t Store::last_job() const { return number("SELECT max(id) FROM jobs"); }

uint64_t Store::job_named(const std::string& name) const {
  return number("SELECT id FROM jobs WHERE name = ? ORDER BY active DESC, id DESC LIMIT 1", {name});
}

std::vector<uint64_t> Store::active_jobs_named(const std::string& name, int most) const {
  std::vector<uint64_t> ids;
  for (auto rows =
           database_.query("SELECT id FROM jobs WHERE name = ? AND active = 1 ORDER BY id LIMIT ?",
                           {name, int64_t{most}});
       rows.next();)
    ids.push_back(rows.number(0));
  return ids;
}

uint64_t Store::job_with_token(uint64_t token) const {
  return token == 0 ? 0 : number("SELECT id FROM jobs WHERE token = ?", {key(token)});
}

std::map<uint64_t, wire::OutputCursor> Store::output_cursors() const {
  std::map<uint64_t, wire::OutputCursor> cursors;
  for (auto rows = database_.query("SELECT job, cursor FROM output_files"); rows.next();)
    cursors[rows.number(0)] =
        wire::parse<wire::OutputCursor>(rows.bytes(1)).value_or(wire::OutputCursor());
  return cursors;
}

void Store::save_output_cursor(uint64_t job, const wire::OutputCursor& cursor) {
  change("REPLACE INTO output_files VALUES (?, ?)", {key(job), cursor.SerializeAsString()});
}

void Store::remove_output_cursor(uint64_t job) {
  change("DELETE FROM output_files WHERE job = ?", {key(job)});
}

void Store::set_log_bytes(uint64_t id, uint64_t bytes) {
  change("UPDATE jobs SET log_bytes = ? WHERE id = ?", {key(bytes), key(id)});
}

void Store::mark_log_removed(uint64_t id) {
  change("UPDATE jobs SET log_bytes = -1 WHERE id = ?", {key(id)});
}

uint64_t Store::log_bytes(uint64_t id) const {
  return number("SELECT max(log_bytes, 0) FROM jobs WHERE id = ?", {key(id)});
}

bool Store::is_log_removed(uint64_t id) const {
  return number("SELECT log_bytes FROM jobs WHERE id = ?", {key(id)}) < 0;
}

uint64_t Store::total_log_bytes() const {
  return number("SELECT sum(log_bytes) FROM jobs WHERE log_bytes > 0");
}

std::vector<Store::KeptLog> Store::oldest_logs(int count) const {
  return logs_in(
      database_.query("SELECT id, ended_uptime_ms, log_bytes, state FROM jobs WHERE log_bytes > 0 "
                      "ORDER BY ended_uptime_ms, ended_ms LIMIT ?",
                      {int64_t{count}}));
}

std::vector<Store::KeptLog> Store::logs_of_tasks(uint64_t array, int64_t most) const {
  return logs_in(
      database_.query("SELECT id, ended_uptime_ms, log_bytes, state FROM jobs "
                      "WHERE id BETWEEN ? AND ? AND +log_bytes > 0 ORDER BY id LIMIT ?",
                      {key(wire::task_id(array, 0)), key(wire::task_id(array, UINT32_MAX)), most}));
}

}  // namespace beo::controller
