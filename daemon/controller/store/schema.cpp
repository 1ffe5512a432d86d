#include "daemon/controller/store/schema.h"

#include <unistd.h>

#include "lib/wire/frame.h"
#include "lib/wire/job_facts.h"

namespace beo::controller {
namespace {

// log_bytes is -1 once the log has been removed.
constexpr const char* format_1 = R"(
  CREATE TABLE facts (key BLOB PRIMARY KEY, value BLOB NOT NULL);
  CREATE TABLE nodes (name BLOB PRIMARY KEY, record BLOB NOT NULL);
  CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name BLOB NOT NULL,
    token INTEGER NOT NULL,
    active INTEGER NOT NULL DEFAULT 1,
    ended_ms INTEGER NOT NULL DEFAULT 0,
    log_bytes INTEGER NOT NULL DEFAULT 0,
    record BLOB NOT NULL);
  CREATE TABLE specs (id INTEGER PRIMARY KEY, spec BLOB NOT NULL);
  CREATE INDEX jobs_by_name ON jobs (name, active);
  CREATE INDEX jobs_by_token ON jobs (token);
  CREATE INDEX active_jobs ON jobs (id) WHERE active = 1;
  CREATE INDEX kept_logs ON jobs (ended_ms, log_bytes) WHERE log_bytes > 0;
)";

// state is the word that users see. ended_uptime_ms is Store::uptime at the end.
constexpr const char* format_2 = R"(
  ALTER TABLE jobs ADD COLUMN owner INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE jobs ADD COLUMN state TEXT NOT NULL DEFAULT 'queued';
  ALTER TABLE jobs ADD COLUMN submitted_ms INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE jobs ADD COLUMN started_ms INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE jobs ADD COLUMN ended_uptime_ms INTEGER NOT NULL DEFAULT 0;
  DROP INDEX kept_logs;
  CREATE INDEX kept_logs ON jobs (ended_uptime_ms, ended_ms, log_bytes) WHERE log_bytes > 0;
  CREATE TABLE output_files (job INTEGER PRIMARY KEY, cursor BLOB NOT NULL);
  PRAGMA user_version = 2;
)";

// Format 1 knew only QUEUED and RUNNING, and told the phases apart by other fields.
wire::JobState phase_in_format_1(const wire::Job& job) {
  if (job.state() == wire::QUEUED && job.has_outcome()) return job.outcome().state();
  if (job.state() != wire::RUNNING) return job.state();
  if (job.has_outcome()) return wire::STOPPING;
  return job.launched() || job.has_tasks() ? wire::RUNNING : wire::STARTING;
}

void fill_format_2(const Database& database) {
  for (auto rows = database.query("SELECT id, record FROM jobs ORDER BY id"); rows.next();) {
    auto job = wire::parse<wire::Job>(rows.bytes(1));
    if (!job) continue;  // it is reported when somebody asks for it
    job->set_state(phase_in_format_1(*job));
    job->set_owner(geteuid());
    if (wire::has_ended(*job) && job->ended_ms() == 0) job->set_ended_ms(job->submitted_ms());
    database.execute(
        "UPDATE jobs SET owner = ?, state = CAST(? AS TEXT), submitted_ms = ?, started_ms = ?, "
        "active = ?, record = ? WHERE id = ?",
        {int64_t{job->owner()}, wire::state_word(job->state()), job->submitted_ms(),
         job->started_ms(), int64_t{wire::has_ended(*job) ? 0 : 1}, job->SerializeAsString(),
         rows.number(0)});
  }
}

}  // namespace

void migrate(const Database& database, int64_t found) {
  if (found < 1) database.execute_script(format_1);
  database.execute_script(format_2);
  fill_format_2(database);
}

}  // namespace beo::controller
