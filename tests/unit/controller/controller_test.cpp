#include <gmock/gmock.h>

#include "daemon/controller/nodes/pending_handshakes.h"
#include "daemon/controller/store/store.h"
#include "tests/unit/controller/world.h"
#include "tests/unit/scratch.h"

namespace beo::controller {
namespace {

using beo::testing::Scratch;
using ::testing::AnyOf;
using ::testing::HasSubstr;

// The world itself checks that no rank starts twice or on a taken core, and that no job ends twice.
void live_through(unsigned seed, bool harmful) {
  SCOPED_TRACE("seed " + std::to_string(seed));
  World world(seed);
  for (int turn = 0; turn < 2500; ++turn) {
    const int choice = world.pick(300);
    if (choice < 2) world.submit();
    if (choice >= 2 && choice < 6) world.harmless_fault();
    if (choice >= 6 && choice < 8 && harmful) world.harmful_fault();
    if (choice == 8) world.pass_time(Millis(100));
    world.progress();
  }
  world.settle();
  EXPECT_EQ(world.steps_left(), 0);
  EXPECT_EQ(world.slots_taken(), 0);
  for (const auto& [id, job] : world.records()) {
    ASSERT_TRUE(wire::has_ended(job)) << "job " << id;
    EXPECT_EQ(world.notices(id), wire::is_task(id) ? 0 : 1) << "job " << id;
    const int wanted = world.wanted_code(id);
    EXPECT_THAT(job.outcome().exit_code(),
                AnyOf(wanted, harmful ? 125 : wanted, harmful ? 130 : wanted))
        << "job " << id << ": " << job.outcome().reason();
    if (job.state() == wire::SUCCEEDED) EXPECT_EQ(job.exits_size(), job.placement().ranks());
  }
}

TEST(RandomEvents, RestartsAndShortBreaksChangeNoResult) {
  for (unsigned seed = 1; seed <= 300 && !HasFailure(); ++seed) live_through(seed, false);
}

TEST(RandomEvents, WhateverHappensEveryJobEndsOnceAndFreesItsSlots) {
  for (unsigned seed = 1; seed <= 600 && !HasFailure(); ++seed) live_through(seed, true);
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

TEST(PendingHandshakes, TheBusiestAddressLosesItsOldest) {
  PendingHandshakes handshakes(3);
  EXPECT_EQ(handshakes.add("agent", 1), std::nullopt);
  EXPECT_EQ(handshakes.add("flood", 2), std::nullopt);
  EXPECT_EQ(handshakes.add("flood", 3), std::nullopt);
  EXPECT_EQ(handshakes.add("flood", 4), 2);
  handshakes.remove("flood", 2);
  EXPECT_EQ(handshakes.add("other", 5), 3);
  handshakes.remove("agent", 1);
  EXPECT_EQ(handshakes.add("flood", 6), std::nullopt);
}

}  // namespace
}  // namespace beo::controller
