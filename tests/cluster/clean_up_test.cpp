// However a job ends, it leaves nothing behind.
#include "tests/cluster/harness/clusters.h"

namespace beo::testing {
namespace {

struct Ending {
  const char* name;
  const char* host;
  const char* command;
  int code;
  const char* words;
};

void PrintTo(const Ending& ending, std::ostream* stream) { *stream << ending.name; }

class CleanUp : public Hosts, public ::testing::WithParamInterface<Ending> {};

TEST_P(CleanUp, NoProcessOfTheJobRemainsAndNoOtherIsTouched) {
  write("stubborn",
        "#!/bin/sh\ntrap '' TERM INT HUP\n(setsid sh -c 'sleep 1000 & sleep 1000' &)\nexec "
        "./count\n");
  const Process bystander = start_on("node1", "exec sleep 1000");
  ASSERT_THAT(sh("beoctl run -d -np 3 -ppn 1 ./stubborn"), Succeeds());
  ASSERT_TRUE(log_shows(*this, 1, "rank 2 line 3"));
  const Ending& ending = GetParam();
  const Process ender = start_on(ending.host, ending.command);
  const auto only_the_bystander = [&] {
    return job_processes_on("node1").size() + job_processes_on("node2").size() +
               job_processes_on("node3").size() ==
           1;
  };
  EXPECT_TRUE(eventually(only_the_bystander, 10s));
  EXPECT_THAT(sh("beoctl wait"), Fails(ending.code, HasSubstr(ending.words)));
  EXPECT_TRUE(bystander.running());
  EXPECT_EQ(kill_on("node1", "sleep 1000"), 1);
  EXPECT_TRUE(nothing_remains());
}

INSTANTIATE_TEST_SUITE_P(
    After, CleanUp,
    ::testing::Values(
        Ending{"kill", "head", "beoctl kill 1", 130, "cancelled by beoctl kill"},
        Ending{"success", "head", "touch stop", 125, "left `sh` running on node[1-3]"},
        Ending{"keeper", "node1", "kill -9 $(ps -o ppid= -p $(pgrep -f '^beo-step 1.1'))", 125,
               "step on node1 was killed"},
        Ending{"worker", "node1", "kill -9 $(pgrep -f '^beo-step 1.1')", 125,
               "step on node1 was killed"},
        Ending{"both", "node1", "p=$(pgrep -x beo-step); kill -STOP $p; kill -9 $p", 125,
               "step on node1 was killed"}));

}  // namespace
}  // namespace beo::testing
