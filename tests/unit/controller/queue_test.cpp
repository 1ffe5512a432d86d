// When and how often jobs run. The simulator stands in for the cluster.
#include <gmock/gmock.h>

#include "lib/schedule/tasks.h"
#include "lib/wire/job_facts.h"
#include "tests/unit/controller/world.h"

namespace beo::controller {
namespace {

using beo::testing::error_of;
using ::testing::AllOf;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::Property;
using namespace std::chrono_literals;

wire::JobSpec ranks(uint32_t count, Millis time_limit = {}) {
  wire::JobSpec spec;
  spec.mutable_demand()->set_ranks(count);
  spec.set_time_limit_ms(time_limit.count());
  return spec;
}

wire::JobSpec following(std::initializer_list<uint64_t> jobs) {
  wire::JobSpec spec = ranks(1);
  for (const uint64_t job : jobs) spec.add_after(std::to_string(job));
  return spec;
}

class Queue : public ::testing::Test {
 protected:
  uint64_t hold(const wire::JobSpec& spec) { return world.submit(spec, {.waits = true}); }
  uint64_t hold_array(wire::JobSpec spec, const std::string& tasks) {
    *spec.mutable_array() = parse_array(tasks);
    return hold(spec);
  }
  std::string reason(uint64_t job) { return world.record(job).wait_reason(); }
  wire::JobState state(uint64_t job) { return world.record(job).state(); }

  World world;
};

TEST_F(Queue, AShortJobFillsTheGapBeforeALargeOneAndALongOneDoesNot) {
  const uint64_t first = hold(ranks(8, 1h));
  const uint64_t large = world.submit(ranks(12));
  EXPECT_EQ(reason(large), "waiting for 12 slots; 4 of 12 are free");
  const std::array slow{world.submit(ranks(1)), world.submit(ranks(1, 2h))};
  const uint64_t quick = world.submit(ranks(4, 10min));
  world.run_for(5s);
  EXPECT_EQ(state(quick), wire::SUCCEEDED);
  for (const uint64_t job : slow)
    EXPECT_THAT(reason(job), AllOf(HasSubstr("behind job 2"), HasSubstr("-t")));
  world.let_end(first);
  world.run_for(1min);
  EXPECT_EQ(state(slow[1]), wire::SUCCEEDED);
  EXPECT_LE(world.record(large).ended_ms(), world.record(slow[0]).started_ms());
}

TEST_F(Queue, MemoryIsCounted) {
  wire::JobSpec most = ranks(1);
  most.mutable_demand()->add_include("n1");
  most.mutable_demand()->set_memory_per_rank(800 << 20);
  const uint64_t first = hold(most);
  const uint64_t second = world.submit(most);
  EXPECT_THAT(reason(second), HasSubstr("of memory is free"));
  world.let_end(first);
  world.run_for(1min);
  EXPECT_EQ(state(second), wire::SUCCEEDED);
}

TEST_F(Queue, AJobFollowsAnotherOrIsCancelledWithIt) {
  hold(ranks(1));
  world.submit(following({1}), {.code = 1});
  world.submit(following({2}));
  world.submit(following({1, 3}));
  EXPECT_EQ(reason(2), "waiting for job 1 to succeed");
  EXPECT_THAT(error_of([&] { world.submit(following({9})); }), HasSubstr("there is no job 9"));
  world.let_end(1);
  world.run_for(1min);
  EXPECT_EQ(state(2), wire::FAILED);
  EXPECT_EQ(world.record(3).outcome().reason(), "job 2, which it was to follow, failed");
  EXPECT_EQ(world.record(4).outcome().reason(), "job 3, which it was to follow, was cancelled");
}

TEST_F(Queue, ARestartKeepsItsPlaceUntilItsPauseIsLong) {
  wire::JobSpec failing = ranks(12);
  failing.set_restarts(UINT32_MAX);
  world.submit(failing, {.code = 1});
  const uint64_t next = hold(ranks(12));
  while (state(next) == wire::QUEUED && world.record(1).attempt() < 10) world.run_for(250ms);
  EXPECT_THAT(reason(1), HasSubstr("attempt 6 starts after 16s"));
  world.cancel(1);
  EXPECT_EQ(state(1), wire::CANCELLED);
}

TEST_F(Queue, AnArrayKeepsItsLimitOutlivesItsControllerAndCanBeCancelled) {
  const uint64_t array = hold_array(ranks(1), "1-100000%5");
  world.run_for(2s);
  world.kill_controller();
  world.run_for(2s);
  EXPECT_EQ(world.slots_taken(), 5);
  world.cancel(array);
  world.kill_controller();
  world.run_for(1min);
  EXPECT_EQ(state(array), wire::CANCELLED);
  EXPECT_EQ(world.record(array).tasks().cancelled(), 5);
  EXPECT_THAT(world.tasks(array), Each(Property(&wire::Job::state, wire::CANCELLED)));
}

TEST_F(Queue, AnArrayShowsWhatATaskLoggedJustBeforeTheControllerDied) {
  const uint64_t array = hold_array(ranks(1), "1-3");
  world.run_for(5s);
  const std::vector<std::string> whole = world.log_of(array);
  ASSERT_EQ(whole.size(), 18);
  const std::string segment = world.log_folder(array) + "/0000000000000000.out";
  std::filesystem::resize_file(segment, std::filesystem::file_size(segment) - 1);
  ASSERT_EQ(world.log_of(array).size(), 17);
  world.kill_controller();
  EXPECT_EQ(world.log_of(array), whole);
}

TEST_F(Queue, KillingATaskThatANodeHasRefusedEndsItsArray) {
  wire::JobSpec spec = ranks(12);
  spec.set_name("unfit");
  *spec.mutable_array() = parse_array("0");
  const uint64_t task = wire::task_id(world.submit(spec), 0);
  while (!world.record(task).was_refused()) world.progress();
  ASSERT_EQ(state(task), wire::STARTING);
  world.cancel(task);
  world.run_for(1min);
  EXPECT_EQ(state(1), wire::FAILED);
}

TEST_F(Queue, ANestedRunThatWouldWaitForItsCallerIsRefused) {
  const uint64_t outer = hold(ranks(1));
  EXPECT_THAT(error_of([&] { world.submit(ranks(12), {}, outer); }),
              HasSubstr("would wait for job 1, which started it"));
  EXPECT_THAT(error_of([&] { world.submit(following({outer}), {}, outer); }), HasSubstr("add -d"));
  const uint64_t inner = world.submit(ranks(11), {}, outer);
  world.run_for(10s);
  EXPECT_EQ(state(inner), wire::SUCCEEDED);
}

TEST_F(Queue, AScriptsJobsEndWithItAndItsSuccessorDoesNot) {
  wire::JobSpec script = ranks(2);
  script.set_is_script(true);
  const uint64_t outer = hold(script);
  const uint64_t running = world.submit(ranks(0), {.waits = true}, outer);
  const uint64_t queued = world.submit(ranks(1), {}, outer);
  script.set_is_detached(true);
  const uint64_t successor = world.submit(script, {.waits = true}, outer);
  world.run_for(2s);
  EXPECT_EQ(world.record(running).placement().ranks(), 2);
  EXPECT_EQ(state(queued), wire::QUEUED);
  world.cancel(outer);
  world.run_for(10s);
  for (const uint64_t job : {outer, running, queued}) EXPECT_EQ(state(job), wire::CANCELLED);
  EXPECT_EQ(state(successor), wire::RUNNING);
}

TEST_F(Queue, AJobThatCannotBeCancelledOnRecordStaysQueued) {
  hold(ranks(12));
  const uint64_t job = world.submit(ranks(1));
  world.fill_disk(true);
  EXPECT_THAT(error_of([&] { world.cancel(job); }), HasSubstr("cannot be written"));
  EXPECT_EQ(state(job), wire::QUEUED);
}

TEST_F(Queue, AJobFarBackFillsAGap) {
  hold(ranks(8, 1h));
  for (int i = 0; i < 1000; ++i) world.submit(ranks(5 + i % 8, i % 2 == 0 ? 0ms : 2h + Millis(i)));
  const uint64_t slow = world.submit(ranks(1, 2h));
  const uint64_t first = hold(ranks(4, 10min));
  const uint64_t second = world.submit(ranks(4, 10min));
  EXPECT_TRUE(wire::is_running(state(first)));
  EXPECT_EQ(reason(second), "waiting behind 200 jobs or more");
  world.let_end(first);
  world.run_for(10s);
  EXPECT_EQ(state(second), wire::SUCCEEDED);
  EXPECT_EQ(state(slow), wire::QUEUED);
}

TEST_F(Queue, ManyFollowersAreCancelledAFewAtATime) {
  hold(ranks(12));
  uint64_t last = world.submit(ranks(1));
  for (int i = 0; i < 1000; ++i) last = world.submit(following({i % 2 == 0 ? 2 : last}));
  world.cancel(2);
  EXPECT_EQ(state(3), wire::CANCELLED);
  EXPECT_EQ(state(last), wire::QUEUED);
  world.run_for(250ms);
  EXPECT_EQ(state(last), wire::CANCELLED);
}

TEST_F(Queue, AJobThatHasBegunNoLongerNeedsItsPredecessor) {
  const uint64_t array = hold_array(following({world.submit(ranks(1))}), "1-3%1");
  world.run_for(5s);
  world.viewers.erase(1);
  world.delete_record(1);
  world.kill_controller();
  world.let_end(array);
  world.run_for(1min);
  EXPECT_EQ(state(array), wire::SUCCEEDED);
}

TEST_F(Queue, NoJobStartsWhileTheLogsHaveNoRoom) {
  world.logs_have_room = false;
  const uint64_t job = world.submit(ranks(1));
  world.run_for(5s);
  EXPECT_EQ(state(job), wire::QUEUED);
  EXPECT_THAT(reason(job), HasSubstr("beoctl clean"));
  world.logs_have_room = true;
  world.run_for(5s);
  EXPECT_EQ(state(job), wire::SUCCEEDED);
}

TEST_F(Queue, AJobWhoseStartCannotBeSyncedDoesNotRun) {
  world.can_sync = false;
  const uint64_t job = world.submit(ranks(4));
  world.run_for(5s);
  EXPECT_THAT(world.record(job).outcome().reason(), HasSubstr("cannot be synced"));
  EXPECT_FALSE(world.record(job).launched());
}

TEST_F(Queue, ATasksStepKeepsItsResultUntilThatIsSynced) {
  const uint64_t array = hold_array(ranks(1), "1");
  world.run_for(2s);
  world.can_sync = false;
  world.let_end(array);
  world.run_for(5s);
  EXPECT_EQ(world.steps_left(), 1);
  world.can_sync = true;
  world.run_for(1s);
  EXPECT_EQ(world.steps_left(), 0);
}

TEST_F(Queue, AScriptThatDoesNotWaitEndsAsItsJobsDo) {
  wire::JobSpec spec = ranks(2);
  spec.set_is_script(true);
  for (const int code : {0, 3}) {
    uint64_t child = 0;
    const auto submit = [&](uint64_t job) {
      child = world.submit(ranks(1), {.code = code, .waits = true}, job);
    };
    const uint64_t script = world.submit(spec, {.abandons = true, .script = submit});
    world.run_for(5s);
    world.kill_controller();
    world.run_for(5s);
    EXPECT_EQ(reason(script), "the script has ended; waiting for its job " + std::to_string(child));
    world.let_end(child);
    world.run_for(5s);
    EXPECT_EQ(state(script), code == 0 ? wire::SUCCEEDED : wire::FAILED);
    EXPECT_EQ(world.record(script).outcome().exit_code(), code);
  }
}

}  // namespace
}  // namespace beo::controller
