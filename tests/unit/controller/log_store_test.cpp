#include "daemon/controller/output/log_store.h"

#include <gmock/gmock.h>

#include "tests/unit/scratch.h"

namespace beo::controller {
namespace {

TEST(LogStore, ALogAgesByUptimeWhateverTheDateDoes) {
  constexpr int64_t day_ms = 86'400'000;
  const beo::testing::Scratch scratch;
  const std::string path = scratch.path() / "beo.db";
  wire::Settings settings;
  settings.set_log_total_bytes(1 << 30);
  settings.set_log_max_age_ms(90 * day_ms);
  const std::string file = scratch.write("1/0000000000000000.out", "log");
  wire::Job job;
  job.set_state(wire::SUCCEEDED);
  job.set_ended_ms(1);  // as on a machine without a battery for its clock
  job.set_log_bytes(3);
  Store(path).add_job(job, {});
  Store(path).save_job(job, false);
  const auto is_kept_after = [&](int64_t days) {
    Store(path).set_value("uptime_ms", std::to_string(days * day_ms));
    Store store(path);
    LogStore(scratch.path(), store, settings).prune(0, [](uint64_t) { return false; });
    return file_exists(file);
  };
  EXPECT_TRUE(is_kept_after(89));
  EXPECT_FALSE(is_kept_after(91));
}

TEST(ArrayLogs, TheStartStaysAndFailuresGoLast) {
  ArrayLogs logs;
  for (uint64_t task = 1; task <= 6; ++task) logs.set(task, 25, task != 2, 100);
  std::vector<uint64_t> removed;
  logs.running_bytes = 60;
  while (const auto next = logs.next_to_remove(100, [](uint64_t) { return false; }))
    logs.set(removed.emplace_back(next->task), 0, true, 100);
  EXPECT_THAT(removed, ::testing::ElementsAre(3, 4, 5, 6, 2));
  EXPECT_EQ(logs.room_for_running(100), 75);
}

}  // namespace
}  // namespace beo::controller
