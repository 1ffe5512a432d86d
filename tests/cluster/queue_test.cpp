// Limits, predecessors, restarts and arrays, with real processes. The order of the queue is tested
// in tests/unit/controller.
#include "tests/cluster/harness/clusters.h"

namespace beo::testing {
namespace {

using Restart = Hosts;

class Queue : public Local {
 protected:
  void SetUp() override {
    Local::SetUp();
    write("hold", "#!/bin/sh\nuntil [ -e ${1:-stop} ]; do sleep 0.05; done\n");
  }

  std::string reason(int job) {
    return json("beoctl show --json " + std::to_string(job))["reason"];
  }
};

TEST_F(Queue, MemoryIsEnforced) {
  EXPECT_THAT(sh("beoctl run --mem 60T true"), Fails(125, HasSubstr("each have")));
  EXPECT_THAT(sh("beoctl run --mem 4000 true"), Fails(125, HasSubstr("such as 500M")));

  write("hog",
        "#!/usr/bin/python3\nimport os, sys, time\nx = b'x' * (60 << 20)\n"
        "for i in range(3):\n  if os.fork() == 0:\n    y = b'y' * (int(sys.argv[1]) << 20); "
        "time.sleep(int(sys.argv[2])); os._exit(0)\n"
        "for i in range(3): os.wait()\n");
  EXPECT_THAT(sh("beoctl run -np 1 --mem 120M ./hog 1 1"), Succeeds());
  EXPECT_THAT(sh("beoctl run -np 1 --mem 120M ./hog 40 300"),
              Fails(137, HasSubstr("went over its --mem of 120M")));
  EXPECT_TRUE(eventually([&] { return job_processes().empty(); }));
}

TEST_F(Queue, AJobFollowsAnotherOrIsCancelledWithItAndBothNotify) {
  const std::string run =
      "beoctl run -d -np 1 --notify 'echo $BEO_JOB_ID $BEO_JOB_STATE $BEO_EXIT_CODE $BEO_REASON "
      ">>told' ";
  ASSERT_THAT(sh(run + "-J first ./hold && " + run + "--after first false && " + run +
                 "--after 2 true && " + run + "--after 1,3 true"),
              Succeeds());
  EXPECT_EQ(reason(2), "waiting for job 1 to succeed");
  EXPECT_THAT(sh("beoctl run --after 9 true"), Fails(125, HasSubstr("there is no job 9")));
  write("stop", "");
  EXPECT_THAT(sh("beoctl wait 4"),
              Fails(130, HasSubstr("job 3, which it was to follow, was cancelled")));
  ASSERT_TRUE(eventually([&] { return sh("wc -l <told").out == "4\n"; }));
  EXPECT_THAT(lines(sh("sort told").out),
              ElementsAre("1 succeeded 0", HasSubstr("2 failed 1 rank 0 on local"),
                          "3 cancelled 130 job 2, which it was to follow, failed",
                          HasSubstr("4 cancelled")));
}

TEST_F(Queue, AJobRestartsInTheSameSessionUntilItSucceedsOrIsCancelled) {
  write("third",
        "#!/bin/sh\necho attempt $BEO_ATTEMPT\n[ $BEO_ATTEMPT != 2 ] || sleep 300\n[ $BEO_ATTEMPT "
        "= 3 ]\n");
  const Result result = sh("beoctl run -np 1 -t 2s --restart 2 ./third");
  EXPECT_THAT(result, Prints("attempt 1\nattempt 2\nattempt 3\n"));
  EXPECT_THAT(result.err, HasSubstr("time limit of 2s; attempt 3 starts after 1s"));
  EXPECT_THAT(json("beoctl show --json")["earlier_attempts"], SizeIs(2));
  EXPECT_THAT(
      sh("beoctl run -np 1 --restart 2 sh -c 'exit 9'"),
      Fails(9, AllOf(HasSubstr("attempt 3 starts after 2s"), HasSubstr("failed in attempt 3"))));
  EXPECT_THAT(sh("beoctl run -np 1 --restart always ./nosuch"), Exits(127));

  ASSERT_THAT(sh("beoctl run -d -np 1 --restart always sh -c 'echo up; ./hold'"), Prints("4\n"));
  ASSERT_TRUE(log_shows(*this, 4, "up"));
  EXPECT_THAT(sh("beoctl kill 4; beoctl wait 4"), Exits(130));
  EXPECT_EQ(json("beoctl show --json 4")["attempt"], 1);
}

TEST_F(Queue, AScriptEndsOnlyAfterItsJobsAndItsSuccessorsOutliveIt) {
  write("save",
        "#!/bin/sh\necho start $BEO_ATTEMPT $BEO_ARRAY_INDEX >>trace\n"
        "trap 'sleep 1.5; echo saved >>trace; echo said so; exit' TERM; [ $BEO_ATTEMPT = 2 ] || "
        "./hold\n");
  EXPECT_THAT(sh("beoctl run --array 7 --script -t 8s --restart 1 sh -c 'beoctl run ./save; true'"),
              Prints("said so\n"));
  EXPECT_THAT(sh("cat trace"), Prints("start 1 7\nsaved\nstart 2 7\n"));

  write("chain",
        "#!/bin/sh\nbeoctl run $1 -np 1 --after $(beoctl run -d -np 1 --after $BEO_JOB_ID true) "
        "printenv PATH\n");
  ASSERT_THAT(sh("beoctl run --script -np 1 ./chain -d"), Succeeds());
  EXPECT_THAT(sh("beoctl wait last && beoctl logs last"), Prints(sh("echo $PATH").out));
  EXPECT_THAT(sh("beoctl run --no-mpi ./chain"), Fails(125, HasSubstr("add -d")));
}

TEST_F(Queue, AScriptWaitsForADeadControllerAndANotifyDoesNotUndoAStop) {
  ASSERT_THAT(
      sh("beoctl run -d --script -np 1 --notify 'beoctl wait; ./hold down; beoctl run true 2>told' "
         "sh -c 'echo up; ./hold; beoctl run echo ran 2>waits; ./hold never'"),
      Succeeds());
  ASSERT_TRUE(log_shows(*this, 1, "up"));
  ASSERT_THAT(sh("kill -9 " + json("beoctl status --json")["pid"].dump() + "; touch stop"),
              Succeeds());
  ASSERT_TRUE(eventually([&] { return sh("grep 'waiting for the controller' waits").code == 0; }));
  EXPECT_TRUE(log_shows(*this, 1, "ran"));
  ASSERT_THAT(sh("beoctl down --force && touch down"), Succeeds());
  EXPECT_TRUE(eventually([&] { return sh("grep 'does not start it' told").code == 0; }));
}

// The ranks of a script's job are the furthest from the attempt that they belong to.
TEST_F(Restart, TwoAttemptsNeverRunTogetherThoughANodeIsCutOff) {
  configure("3s");
  write("train",
        "#!/bin/sh\nuntil [ -e stop ]; do echo $BEO_ATTEMPT $BEO_NODE >>trace; sleep 0.05; done\n");
  ASSERT_THAT(sh("beoctl run -d -np 1 -w node1,node2 --restart 1 --script beoctl run ./train"),
              Succeeds());
  ASSERT_TRUE(eventually([&] { return sh("test -s trace").code == 0; }));
  const std::string first = json("beoctl show --json 2")["ranks"][0]["node"];
  unplug(first);
  ASSERT_TRUE(eventually([&] { return sh("grep -c ^2 trace | grep ..").code == 0; }, 60s));
  write("stop", "");
  EXPECT_THAT(sh("beoctl wait 1"), Succeeds());
  EXPECT_THAT(lines(sh("uniq trace").out),
              ElementsAre("1 " + first, AllOf(HasSubstr("2 node"), Not(HasSubstr(first)))));
  plug(first);
  EXPECT_TRUE(nothing_remains());
}

TEST_F(Queue, AnArrayIsOneJobWithALogAndAStatusForEachTask) {
  write("task",
        "#!/bin/sh\necho task $BEO_ARRAY_INDEX of $BEO_JOB_ID$PMI_RANK\n[ -e mended ] || exit "
        "$((BEO_ARRAY_INDEX % 10 ? 0 : 3))\n");
  const Result result = sh("beoctl run --array 1-30 ./task");
  EXPECT_THAT(result, Fails(3, AllOf(HasSubstr("3 of 30 tasks failed"),
                                     HasSubstr("tasks 10,20,30: exited with code 3"))));
  EXPECT_THAT(lines(result.out), SizeIs(30));
  EXPECT_THAT(json("beoctl jobs -a --json"), SizeIs(1));
  EXPECT_THAT(sh("beoctl logs 1.7; beoctl logs --task 20"), Prints("task 7 of 1\ntask 20 of 1\n"));
  EXPECT_EQ(json("beoctl jobs --tasks 1 --json")[9]["state"], "failed");
  EXPECT_THAT(sh("beoctl show 1.31"), Fails(1, HasSubstr("has not started a task 31")));
  EXPECT_THAT(sh("touch mended; beoctl rerun --failed | sort"),
              Prints("task 10 of 2\ntask 20 of 2\ntask 30 of 2\n"));
  EXPECT_THAT(sh("beoctl run --array 1-2 -np 3 ./ring | wc -l"), Prints("6\n"));
  EXPECT_THAT(sh("beoctl run --array 1-99999 ./nosuch"),
              Fails(127, HasSubstr("not started: ./nosuch does not exist")));
  EXPECT_THAT(sh("beoctl run --array 1-2 --restart 1 sh -c 'exit $((2 - BEO_ATTEMPT))'"),
              Succeeds());
}

TEST_F(Queue, AnArrayShowsItsProgressAndOutlivesItsController) {
  Process run = start_on_terminal(
      "beoctl run --array 1-200%2 sh -c 'echo $BEO_ARRAY_INDEX >>ran; [ $BEO_ARRAY_INDEX -lt 5 ] "
      "|| ./hold'");
  ASSERT_TRUE(run.await_output("4 of 200 tasks done, 2 running"));
  EXPECT_EQ(slots_used(*this), 2);
  ASSERT_THAT(sh("kill -9 " + json("beoctl status --json")["pid"].dump()), Succeeds());
  write("stop", "");
  EXPECT_THAT(run.wait(), Succeeds());
  EXPECT_THAT(sh("sort -n ran | cmp - <(seq 200)"), Succeeds());
}

TEST_F(Queue, ANestedRunThatWouldWaitForItsParentIsRefused) {
  EXPECT_THAT(sh("beoctl run --no-mpi beoctl run -np 11 true"), Succeeds());
  EXPECT_THAT(sh("beoctl run --no-mpi beoctl run -np 12 true"),
              Fails(125, HasSubstr("would wait for job 3, which started it")));
  EXPECT_THAT(sh("beoctl run --no-mpi sh -c 'beoctl run --after $BEO_JOB_ID true'"),
              Fails(125, HasSubstr("add -d")));
  EXPECT_THAT(sh("beoctl run --no-mpi beoctl run -np 2 sh -c 'echo $RANK/$WORLD_SIZE' | sort"),
              Prints("0/2\n1/2\n"));
}

}  // namespace
}  // namespace beo::testing
