#include "daemon/controller/store/store.h"

#include <gmock/gmock.h>
#include <sqlite3.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "lib/base/os/process.h"
#include "lib/wire/frame.h"
#include "lib/wire/job_facts.h"
#include "tests/unit/scratch.h"

namespace beo::controller {
namespace {

using beo::testing::Scratch;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string copy_of_format_1(const Scratch& scratch) {
  for (const std::string name : {"beo.db", "beo.db-wal"})
    scratch.write(name, read_file(BEO_FIXTURES "/0.1.0/head/controller/" + name));
  return scratch.path() / "beo.db";
}

std::vector<std::string> rows_of(const std::string& path, const char* sql) {
  const Database database(path);
  std::vector<std::string> found;
  for (auto rows = database.query(sql); rows.next();) found.emplace_back(rows.bytes(0));
  return found;
}

std::vector<std::string> all_of(const std::string& path) {
  return rows_of(path,
                 "SELECT printf('%d %s %d %d %d %s %d %d %d ', id, name, token, active, log_bytes, "
                 "state, owner, submitted_ms, started_ms) || hex(record) FROM jobs "
                 "UNION ALL SELECT hex(spec) FROM specs UNION ALL SELECT hex(record) FROM nodes "
                 "UNION ALL SELECT hex(value) FROM facts");
}

// Dies in the middle of SQLite's so-manyth write.
void open_and_die(const std::string& path, int write) {
  static int writes_left;
  writes_left = write;
  const auto torn_write = +[](int fd, const void* data, size_t size, off_t offset) {
    if (--writes_left > 0) return pwrite(fd, data, size, offset);
    std::ignore = pwrite(fd, data, size / 2, offset);
    return static_cast<ssize_t>(raise(SIGKILL));
  };
  sqlite3_vfs* const files = sqlite3_vfs_find(nullptr);
  for (const char* call : {"pwrite", "pwrite64"})
    files->xSetSystemCall(files, call, reinterpret_cast<sqlite3_syscall_ptr>(torn_write));
  {
    const Store store(path);
  }
  _exit(0);
}

TEST(Store, Format1GetsItsColumnsAndKeepsTheRest) {
  const Scratch scratch;
  const std::string path = copy_of_format_1(scratch);
  std::vector<std::string> records = rows_of(path, "SELECT record FROM jobs ORDER BY id");
  {
    const Store store(path);
  }
  EXPECT_THAT(
      rows_of(path, "SELECT state FROM jobs WHERE id > 0 ORDER BY id"),
      ElementsAre("succeeded", "failed", "failed", "succeeded", "timeout", "cancelled", "queued"));
  EXPECT_THAT(rows_of(path, "SELECT id FROM jobs WHERE started_ms < submitted_ms OR active"),
              ElementsAre("7"));
  EXPECT_THAT(rows_of(path, "SELECT DISTINCT owner FROM jobs"),
              ElementsAre(std::to_string(geteuid())));
  for (std::string& bytes : records) {
    wire::Job job = wire::parse<wire::Job>(bytes).value();
    job.set_owner(geteuid());
    bytes = job.SerializeAsString();
  }
  EXPECT_EQ(rows_of(path, "SELECT record FROM jobs ORDER BY id"), records);
}

TEST(Store, AMigrationThatIsKilledAtAnyWriteIsDoneAgain) {
  const Scratch undisturbed;
  const std::string reference = copy_of_format_1(undisturbed);
  {
    const Store store(reference);
  }
  int kills = 0;
  for (bool was_killed = true; was_killed && !HasFailure(); kills += was_killed ? 1 : 0) {
    const Scratch scratch;
    const std::string path = copy_of_format_1(scratch);
    const pid_t child = fork();
    if (child == 0) open_and_die(path, kills + 1);
    was_killed = WIFSIGNALED(wait_for(child));
    EXPECT_EQ(Store(path).last_job(), 7);
    EXPECT_EQ(all_of(path), all_of(reference)) << "after a kill in write " << kills + 1;
  }
  EXPECT_GT(kills, 10);
}

TEST(Store, TheFlagsOfFormat1BecomePhases) {
  const Scratch scratch;
  const std::string path = copy_of_format_1(scratch);
  const auto put = [&](int64_t id, wire::JobState state, bool launched, bool is_cancelled) {
    wire::Job job;
    job.set_state(state);
    job.set_launched(launched);
    if (is_cancelled) job.mutable_outcome()->set_state(wire::CANCELLED);
    Database(path).execute("UPDATE jobs SET active = 1, record = ? WHERE id = ?",
                           {job.SerializeAsString(), id});
  };
  put(1, wire::RUNNING, false, false);
  put(2, wire::RUNNING, true, false);
  put(4, wire::RUNNING, true, true);
  put(5, wire::QUEUED, false, true);
  const Store store(path);
  std::vector<wire::JobState> active;
  store.each_job(true, 0, [&](const wire::Job& job) {
    active.push_back(job.state());
    return true;
  });
  EXPECT_THAT(active, ElementsAre(wire::STARTING, wire::RUNNING, wire::STOPPING, wire::QUEUED));
  EXPECT_EQ(store.job(5)->state(), wire::CANCELLED);
}

TEST(Store, TheColumnsFollowTheRecord) {
  const Scratch scratch;
  const std::string path = scratch.path() / "beo.db";
  const char* const columns =
      "SELECT printf('%s %d %s %d %d %d', name, owner, state, submitted_ms, started_ms, ended_ms) "
      "FROM jobs";
  wire::Job job;
  job.set_name("train");
  job.set_owner(1000);
  job.set_submitted_ms(1);
  Store(path).add_job(job, {});
  EXPECT_THAT(rows_of(path, columns), ElementsAre("train 1000 queued 1 0 0"));
  job.set_state(wire::STARTING);
  job.set_started_ms(2);
  Store(path).save_job(job, false);
  EXPECT_THAT(rows_of(path, columns), ElementsAre("train 1000 running 1 2 0"));
  job.set_state(wire::FAILED);
  job.set_ended_ms(3);
  Store(path).save_job(job, false);
  EXPECT_THAT(rows_of(path, columns), ElementsAre("train 1000 failed 1 2 3"));
}

TEST(Store, NeverGivesAnIdTwice) {
  const Scratch scratch;
  const std::string path = scratch.path() / "beo.db";
  wire::Job job;
  job.set_name("\xff");
  Store(path).add_job(job, {});
  EXPECT_EQ(Store(path).job_named("\xff"), 1);
  Database(path).execute_script("DELETE FROM jobs");
  Store(path).add_job(job, {});
  EXPECT_EQ(job.id(), 2);
}

TEST(Store, LeavesANewerFormatUntouched) {
  const Scratch scratch;
  const std::string path = scratch.path() / "beo.db";
  Database(path).execute_script("PRAGMA user_version = 99");
  const std::string before = read_file(path);
  EXPECT_THAT(beo::testing::error_of([&] { Store store(path); }), HasSubstr("has format 99"));
  EXPECT_EQ(read_file(path), before);
}

TEST(Store, ADamagedRecordHidesNoOther) {
  const Scratch scratch;
  const std::string path = copy_of_format_1(scratch);
  Database(path).execute_script("UPDATE jobs SET record = x'ff' WHERE id = 2");
  const Store store(path);
  EXPECT_EQ(store.last_finished(10).size(), 6);
  EXPECT_EQ(store.job(2)->outcome().reason(), "its record is damaged");
}

}  // namespace
}  // namespace beo::controller
