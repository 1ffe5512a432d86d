#include "lib/telemetry/activity.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/unit/scratch.h"

namespace beo {
namespace {

struct FakeProcess {
  int pid;
  int parent;
  int ticks;
  int cpu;
  int children_ticks = 0;
  int faults = 0;
};

void lay_out(const testing::Scratch& root, int busy_ticks,
             const std::vector<FakeProcess>& processes) {
  remove_tree(root.path() / "proc");
  root.write("proc/stat",
             fmt::format("cpu0 {0} 0 0 0 0 0 0 0\ncpu1 {0} 0 0 0 0 0 0 0\ncpu2 {0} 0 0 0 0 0 0 0\n",
                         busy_ticks));
  for (const FakeProcess& it : processes) {
    root.write(
        fmt::format("proc/{}/stat", it.pid),
        fmt::format("{} (a) b{}) R {} 0 0 0 0 0 0 0 {} 0 {} 0 {} 0 20 0 1 0 5 0 10 0 0 0 0 0 0 0 0 "
                    "0 0 0 0 0 17 {} 0",
                    it.pid, it.pid, it.parent, it.faults, it.ticks, it.children_ticks, it.cpu));
    root.write(fmt::format("proc/{}/status", it.pid), "VmSwap:\t 512 kB\n");
  }
}

TEST(ActivityMeter, LaysLoadOnRanksAndStrangers) {
  wire::Observe request;
  wire::JobProcesses& job = *request.add_jobs();
  job.set_job(7);
  job.set_step_pid(10);
  for (const int rank : {0, 1, 2, 3}) {
    job.add_ranks()->set_rank(rank);
    job.mutable_ranks(rank)->set_pid(20 + rank);
    job.mutable_ranks(rank)->add_cpus(rank);
  }
  // Rank 1 is a script, whose child ends meanwhile. Rank 3's id now belongs to a stranger.
  const testing::Scratch root;
  lay_out(root, 1000,
          {{10, 1, 0, 0},
           {20, 10, 100, 0},
           {21, 10, 0, 1},
           {31, 21, 500, 1},
           {22, 10, 7, 2},
           {23, 1, 0, 0}});
  root.write("sys/devices/system/cpu/cpu0/thermal_throttle/core_throttle_count", "4");
  ActivityMeter meter(Time(), root.path());
  lay_out(root, 1100,
          {{10, 1, 0, 0},
           {20, 10, 160, 0},
           {21, 10, 0, 1, 590},
           {22, 10, 7, 2, 0, 300},
           {23, 1, 40, 0}});
  root.write("sys/devices/system/cpu/cpu0/thermal_throttle/core_throttle_count", "9");
  const wire::Activity activity = meter.measure(request, Time() + std::chrono::seconds(1));

  ASSERT_EQ(activity.ranks_size(), 3);
  EXPECT_EQ(activity.ranks(0).cpu_percent(), 60);
  EXPECT_EQ(activity.ranks(0).stranger(), "a) b23 (pid 23)");
  EXPECT_EQ(activity.ranks(1).cpu_percent(), 90);
  EXPECT_EQ(activity.ranks(1).stranger(), "");
  EXPECT_FALSE(activity.ranks(1).swapping());
  EXPECT_TRUE(activity.ranks(2).swapping());
  EXPECT_EQ(activity.ranks(2).idle_seconds(), 1);
  EXPECT_EQ(activity.cpus(0).job_percent(), 60);
  EXPECT_EQ(activity.cpus(1).job_percent(), 90);
  EXPECT_EQ(activity.cpus(2).job_percent(), 0);
  EXPECT_TRUE(activity.throttled());
  EXPECT_TRUE(activity.processes().empty());
  EXPECT_FALSE(meter.measure(request, Time() + std::chrono::seconds(2)).throttled());
}

}  // namespace
}  // namespace beo
