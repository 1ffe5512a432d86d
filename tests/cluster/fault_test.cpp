// A job outlives daemons and cables.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "lib/base/os/files.h"
#include "tests/cluster/harness/clusters.h"

namespace beo::testing {
namespace {

class Fault : public Hosts {
 protected:
  // Three ranks on three nodes; rank 0 exits with 9 at the end.
  void start_counting() {
    ASSERT_THAT(sh("beoctl run -d -np 3 -ppn 1 ./count 9"), Prints("1\n"));
    ASSERT_TRUE(log_shows(*this, 1, "rank 2 line 3"));
  }

  void expect_it_finishes() {
    EXPECT_THAT(sh("touch stop; beoctl wait 1"), Exits(9));
    EXPECT_TRUE(counts_in_full(sh("beoctl logs 1").out, 3));
    EXPECT_TRUE(nothing_remains());
  }

  void kill_all_daemons() {
    for (const char* host : {"head", "node1", "node2", "node3"})
      ASSERT_GT(kill_on(host, "beod "), 0);
  }

  bool runs_on(const std::string& host, const std::string& program) {
    return sh_on(host, "pgrep -x " + program).code == 0;
  }
};

TEST_F(Fault, AnAttachedClientOutlivesTheControllerAndTheAgents) {
  Process run = start("beoctl run -np 3 -ppn 1 ./count 9");
  int line = 0;
  for (const auto& [host, daemon] :
       {std::pair("head", "beod controller"), std::pair("node1", "beod agent"),
        std::pair("head", "beod agent"), std::pair("head", "beod ")}) {
    line = static_cast<int>(lines(run.out()).size()) / 3 + 20;
    ASSERT_TRUE(run.await_output("rank 0 line " + std::to_string(line) + "\n"));
    ASSERT_TRUE(node_becomes(*this, "head", "drained"));
    ASSERT_GT(kill_on(host, daemon), 0);
  }
  write("stop", "");
  const Result result = run.wait();
  EXPECT_EQ(result.code, 9);
  EXPECT_TRUE(counts_in_full(result.out, 3));
  expect_it_finishes();
}

TEST_F(Fault, AJobWaitsInMpiFinalizeWhileEveryDaemonIsDeadAndTheQueueIsKept) {
  ASSERT_NO_FATAL_FAILURE(start_counting());
  ASSERT_THAT(sh("beoctl run -d echo queued"), Prints("2\n"));
  ASSERT_NO_FATAL_FAILURE(kill_all_daemons());
  write("stop", "");
  ASSERT_TRUE(eventually([&] { return sh("test -e counted").code == 0; }));
  ASSERT_FALSE(runs_on("head", "beod"));
  EXPECT_THAT(sh("beoctl wait 2 && beoctl logs 2 | wc -l"), Prints("12\n"));
  expect_it_finishes();
  EXPECT_THAT(sh("beoctl run -d true"), Prints("3\n"));
}

TEST_F(Fault, TheCulpritIsNamedEvenIfNoDaemonSawItFail) {
  ASSERT_NO_FATAL_FAILURE(start_counting());
  ASSERT_NO_FATAL_FAILURE(kill_all_daemons());
  ASSERT_THAT(sh_on("node2", "kill -SEGV $(pgrep -x count)"), Succeeds());
  ASSERT_TRUE(eventually([&] { return !runs_on("node2", "count"); }));
  EXPECT_THAT(sh("beoctl wait 1"),
              Fails(139, HasSubstr("rank 1 on node2 was killed by signal 11")));
  EXPECT_TRUE(nothing_remains());
}

TEST_F(Fault, MuchOutputWaitsOnTheNodeForTheController) {
  write(
      "flood",
      "#!/bin/sh\necho ready >&2; until [ -e go ]; do sleep 0.02; done; seq 8000000; touch done\n");
  ASSERT_THAT(sh("beoctl run -d -np 1 -w node1 ./flood"), Succeeds());
  ASSERT_TRUE(log_shows(*this, 1, "ready"));
  ASSERT_EQ(kill_on("head", "beod controller"), 1);
  ASSERT_THAT(sh("touch go; until [ -e done ]; do sleep 0.02; done"), Succeeds());
  // The step holds 63 MB of output by now. Its peak is in kB.
  const Result peak =
      sh_on("node1", "awk '/VmHWM/ { print $2 }' /proc/$(pgrep -f '^beo-step 1')/status");
  ASSERT_THAT(peak, Succeeds());
  EXPECT_LT(std::stoi(peak.out), 25000);
  EXPECT_THAT(sh("beoctl wait && beoctl logs | cmp - <(seq 8000000)"), Succeeds());
}

TEST_F(Fault, InputCrossesRestartsExactlyOnce) {
  Process run = start(
      "for i in 1 2 3; do seq 400000; until [ -e go$i ]; do sleep 0.02; done; done | "
      "beoctl run -np 1 -w node2 cat | tee seen | cmp - <(seq 400000; seq 400000; seq 400000)");
  ASSERT_TRUE(eventually([&] { return sh("test -s seen").code == 0; }));
  ASSERT_EQ(kill_on("node2", "beod agent"), 1);
  write("go1", "");
  ASSERT_EQ(kill_on("head", "beod controller"), 1);
  write("go2", "");
  write("go3", "");
  EXPECT_THAT(run.wait(), Succeeds());
}

TEST_F(Fault, ACableOutForAMomentCostsNothing) {
  configure("120s");
  ASSERT_NO_FATAL_FAILURE(start_counting());
  unplug("node2");
  ASSERT_TRUE(node_becomes(*this, "node2", "down"));
  Process attach = start("beoctl attach");
  EXPECT_TRUE(attach.await_output("no word from node2"));
  plug("node2");
  ASSERT_TRUE(node_becomes(*this, "node2", "up"));
  expect_it_finishes();
}

TEST_F(Fault, ACableOutForLongFailsTheJobAndTheNodeCleansUpOnItsReturn) {
  configure("4s");
  ASSERT_NO_FATAL_FAILURE(start_counting());
  unplug("node2");
  EXPECT_THAT(sh("beoctl wait"), Fails(125, HasSubstr("node2 was lost")));
  EXPECT_FALSE(runs_on("node1", "count"));
  EXPECT_TRUE(runs_on("node2", "count"));
  plug("node2");
  EXPECT_TRUE(nothing_remains());
  EXPECT_THAT(sh("beoctl run -np 3 -ppn 1 ./ring"), Succeeds());
}

TEST_F(Fault, KillDoesNotWaitForANodeThatIsOff) {
  configure("1h");
  ASSERT_NO_FATAL_FAILURE(start_counting());
  power_off("node3");
  EXPECT_THAT(sh("beoctl kill 1"), Fails(0, HasSubstr("on node3 will be ended when it is back")));
  EXPECT_THAT(sh("beoctl wait 1"), Exits(130));
}

TEST_F(Fault, ARebootedNodeRejoinsByItselfAndFailsItsJobAtOnce) {
  configure("1h");
  ASSERT_NO_FATAL_FAILURE(start_counting());
  ASSERT_THAT(sh("rm ../.ssh/id_ed25519"), Succeeds());  // as after a logout: no key of the user's
  power_off("node2");
  ASSERT_TRUE(node_becomes(*this, "node2", "down"));
  power_on("node2");
  EXPECT_THAT(sh("beoctl wait"), Fails(125, HasSubstr("node2 was lost: it rebooted")));
  EXPECT_TRUE(nothing_remains());
  EXPECT_THAT(sh("beoctl run -np 1 -w node2 hostname"), Prints("node2\n"));
}

TEST_F(Fault, AfterTheHeadRebootsAllIsBackAndAJobOnTheNodesHasRunOn) {
  ASSERT_NO_FATAL_FAILURE(start_counting());
  ASSERT_THAT(sh("beoctl run -np 1 echo history; beoctl run -d -o /dev/null true; echo kept >in; "
                 "beoctl run -d -o out cat <in"),
              Succeeds());
  power_off("head");
  power_on("head");
  EXPECT_THAT(sh("beoctl logs 2"), Prints("history\n"));
  EXPECT_THAT(sh("touch stop; beoctl wait 1"), Exits(9));
  EXPECT_THAT(sh("beoctl wait 3"), Fails(130, HasSubstr("cut off its stdin or its -o")));
  EXPECT_THAT(sh("beoctl wait 4 && cat out"), Prints("kept\n"));
  EXPECT_TRUE(nothing_remains());
  EXPECT_THAT(sh("beoctl run -d -np 3 -ppn 1 ./ring && beoctl wait"), Prints("5\n"));
}

TEST_F(Fault, ASignalReachesEveryRankAndEndsNothing) {
  write("wrapper",
        "#!/bin/bash\ncase $BEO_RANK in 0) exec ./count 9;; 1) trap true EXIT;; "
        "esac\n./count\ntrue\n");
  ASSERT_THAT(sh("beoctl run -d -np 3 -ppn 1 ./wrapper"), Succeeds());
  ASSERT_TRUE(log_shows(*this, 1, "rank 2 line 3"));
  ASSERT_THAT(sh("beoctl kill 1 -s USR1"), Succeeds());
  for (const char* rank : {"0", "1", "2"})
    EXPECT_TRUE(log_shows(*this, 1, std::string("rank ") + rank + " got signal"));
  expect_it_finishes();
}

TEST_F(Fault, RanksThatSaveOnSigtermGetThroughMpiFinalize) {
  ASSERT_THAT(sh("COUNT_SAVES=1 beoctl run -d -np 6 -ppn 2 ./count"), Succeeds());
  ASSERT_TRUE(log_shows(*this, 1, "rank 5 line 3"));
  const Result log = sh("beoctl kill 1 && beoctl logs");
  EXPECT_TRUE(counts_in_full(log.out, 6));
  EXPECT_THAT(lines(log.err), AllOf(SizeIs(6), Each(HasSubstr("saved"))));
}

TEST_F(Fault, AQueuedJobDoesNotSettleForLessWhileANodeIsAway) {
  configure("1h");
  ASSERT_THAT(sh("beoctl run -d -np 1 -w node3 sleep 1000; beoctl run -d -np 12 true"), Succeeds());
  unplug("node3");
  ASSERT_TRUE(
      eventually([&] { return json("beoctl show --json 2")["reason"] == "node3 is down"; }));
  plug("node3");
  ASSERT_THAT(sh("beoctl kill 1; beoctl wait 2"), Succeeds());
  EXPECT_EQ(json("beoctl show --json 2")["machinefile"], "node1:4\nnode2:4\nnode3:4\n");
}

TEST_F(Fault, AStalledPipeLosesNothingWhenTheControllerIsKilled) {
  configure("60s", "[logs]\njob_limit = \"1M\"\n");
  Process run = start(
      "beoctl run --kill-on-detach -np 1 seq 8000000 | { until [ -e go ]; do sleep 0.02; done; cmp "
      "- <(seq 8000000); }");
  ASSERT_TRUE(eventually([&] {
    return sh("test $(cat /var/tmp/beo-*/controller/jobs/1/* | wc -c) -gt 4000000").code == 0;
  }));
  ASSERT_EQ(kill_on("head", "beod controller"), 1);
  ASSERT_TRUE(eventually([&] { return sh("pgrep -f '^beod controller'").code == 0; }));
  write("go", "");
  EXPECT_THAT(run.wait(), Succeeds());
}

TEST_F(Fault, ASubmitThatLosesItsControllerRunsOnce) {
  const std::string controller = json("beoctl status --json")["pid"].dump();
  ASSERT_THAT(sh("kill -STOP " + controller), Succeeds());
  Process run = start("beoctl run -np 1 echo once");
  ASSERT_TRUE(eventually(
      [&] { return sh("ss -xlH | awk '/controller.socket/ && $3 > 0' | grep .").code == 0; }));
  ASSERT_THAT(sh("kill -KILL " + controller), Succeeds());
  EXPECT_THAT(run.wait(), Prints("once\n"));
  EXPECT_EQ(json("beoctl jobs -a --json").size(), 1);
}

TEST_F(Fault, AJobCannotStartTheDaemonsThatWouldDieWithIt) {
  write("asks",
        "#!/bin/sh\necho ready; until [ -e go ]; do sleep 0.02; done; beoctl nodes 2>said; touch "
        "done\n");
  ASSERT_THAT(sh("beoctl node resume head; beoctl run -d -np 1 -w head ./asks"), Succeeds());
  ASSERT_TRUE(log_shows(*this, 1, "ready"));
  ASSERT_EQ(kill_on("head", "beod controller"), 1);
  EXPECT_THAT(sh("touch go; until [ -e done ]; do sleep 0.02; done; cat said"),
              Prints(HasSubstr("a job cannot start it")));
}

TEST_F(Fault, ATimeLimitHoldsWithNoDaemonAndGivesTimeForACheckpoint) {
  write("saver",
        "#!/bin/sh\ntrap 'echo saved; exit 0' TERM\nsetsid sleep 1000 &\ntouch started; wait\n");
  ASSERT_THAT(
      sh("beoctl run -d -t 3s -np 3 -ppn 1 ./saver; until [ -e started ]; do sleep 0.02; done"),
      Succeeds());
  ASSERT_EQ(kill_on("head", "beod controller"), 1);
  ASSERT_TRUE(eventually([&] { return !runs_on("node1", "saver"); }));
  EXPECT_THAT(sh("beoctl wait"), Fails(124, HasSubstr("time limit of 3s")));
  EXPECT_THAT(sh("beoctl logs"), Prints("saved\nsaved\nsaved\n"));
  EXPECT_EQ(json("beoctl show --json")["state"], "timeout");
  EXPECT_TRUE(nothing_remains());
}

TEST_F(Fault, WhatCannotBeKilledKeepsItsSlotsAndTheNodeSaysWhy) {
  ASSERT_THAT(
      root_on("node1",
              "mount -o remount,suid /tmp && install -m 4755 /usr/bin/setpriv /tmp/as-root"),
      Succeeds());
  ASSERT_THAT(
      sh("beoctl run -d -np 1 -w node1 /tmp/as-root --reuid 0 sh -c 'echo $$; exec sleep 1000'"),
      Succeeds());
  ASSERT_TRUE(log_shows(*this, 1, "\n"));
  EXPECT_THAT(sh("beoctl kill 1 -s KILL"), Fails(0, HasSubstr("(sleep) belongs to another user")));
  ASSERT_EQ(kill_on("head", "beod controller"), 1);
  EXPECT_TRUE(
      eventually([&] { return sh("beoctl nodes node1 | grep 'job 1: process'").code == 0; }));
  EXPECT_THAT(sh("beoctl run -d -np 4 -w node1 true"), Fails(0, HasSubstr("3 of 4 are free")));
  ASSERT_THAT(root_on("node1", "kill " + sh("beoctl logs 1").out), Succeeds());
  EXPECT_THAT(sh("beoctl wait 2"), Succeeds());
  EXPECT_TRUE(nothing_remains());
}

// A memory cgroup of the test's own, under either version of cgroups.
class SmallMemory {
 public:
  SmallMemory() {
    const bool version1 = file_exists("/sys/fs/cgroup/memory/memory.limit_in_bytes");
    folder_ = std::string("/sys/fs/cgroup/") + (version1 ? "memory/" : "") + "beo-test-" +
              std::to_string(getpid());
    works_ = mkdir(folder_.c_str(), 0755) == 0 &&
             put(version1 ? "memory.limit_in_bytes" : "memory.max", "100M");
    put(version1 ? "memory.swappiness" : "memory.swap.max", "0");
  }
  SmallMemory(const SmallMemory&) = delete;
  // After a failure the rank may still live, and only an empty cgroup can be removed.
  ~SmallMemory() {
    for (const std::string& pid : lines(try_read_file(folder_ + "/cgroup.procs").value_or("")))
      kill(std::stoi(pid), SIGKILL);
    EXPECT_TRUE(eventually([&] { return !file_exists(folder_) || rmdir(folder_.c_str()) == 0; }));
  }

  [[nodiscard]] bool works() const { return works_; }
  bool put(const std::string& file, const std::string& text) const {
    const Fd control(open((folder_ + "/" + file).c_str(), O_WRONLY | O_CLOEXEC));
    return control && write_all(control.get(), text);
  }

 private:
  std::string folder_;
  bool works_ = false;
};

TEST_F(Fault, ARankKilledForMemoryIsReportedAsThat) {
  const SmallMemory cgroup;
  if (!cgroup.works()) GTEST_SKIP() << "cannot make a memory cgroup";
  const std::string name = "greedy-" + std::to_string(getpid()) + ".py";
  write(name,
        "import os, time\nprint('ready')\nwhile not os.path.exists('go'): time.sleep(0.02)\nx = "
        "b'x' * 2**30\n");
  ASSERT_THAT(sh("beoctl run -d -np 1 -w node2 python3 " + name), Succeeds());
  ASSERT_TRUE(log_shows(*this, 1, "ready"));
  for (const std::string& pid : list_folder("/proc")) {
    if (try_read_file("/proc/" + pid + "/cmdline").value_or("").ends_with(name + '\0'))
      ASSERT_TRUE(cgroup.put("cgroup.procs", pid));
  }
  EXPECT_THAT(
      sh("touch go; beoctl wait"),
      Fails(137, ::testing::ContainsRegex(
                     "rank 0 on node2 ran out of memory.* peak of 1[0-9][0-9]M on a node with")));
  EXPECT_THAT(
      sh("beoctl run -np 1 python3 -c 'import os; x = b\"x\" * 2**26; os.kill(os.getpid(), 9)'"),
      Fails(137, AllOf(HasSubstr("signal 9"), Not(HasSubstr("memory")))));
}

}  // namespace
}  // namespace beo::testing
