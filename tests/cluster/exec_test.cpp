// One command on every node.
#include <csignal>
#include "tests/cluster/harness/clusters.h"

namespace beo::testing {
namespace {

using Exec = Hosts;
using LocalExec = Local;

constexpr const char* until_go = "until [ -e ~/work/go ]; do sleep 0.02; done";

std::string block(const std::string& heading, const std::string& text) {
  return "---------------\n" + heading + "\n---------------\n" + text;
}

TEST_F(LocalExec, FoldsDiffsLabelsAndGivesTheHighestCode) {
  const std::string odd_one = " -x localhost 'seq 2; [ $BEO_NODE != local2 ] || echo odd'";
  EXPECT_THAT(sh("beoctl exec" + odd_one),
              Prints(block("local[1,3] (2)", "1\n2\n") + block("local2", "1\n2\nodd\n")));
  EXPECT_THAT(sh("beoctl exec --diff" + odd_one),
              Prints("--- local[1,3] (2)\n+++ local2\n@@ -1,2 +1,3 @@\n 1\n 2\n+odd\n"));
  EXPECT_THAT(sh("beoctl logs --fold | sort"),
              Prints("local2: odd\nlocal[1-3]: 1\nlocal[1-3]: 2\n"));
  EXPECT_THAT(sh("beoctl exec -l -w 'local[1-2]' -e A=b printf '$A' | sort"),
              Prints("local1: b\nlocal2: b\n"));
  EXPECT_THAT(sh("beoctl rerun"), Prints(block("local[1-2] (2)", "b\n")));

  const std::string failing = " -x localhost 'echo no >&2; exit $((BEO_RANK * 2 % 5))'";
  EXPECT_THAT(sh("beoctl exec" + failing),
              Fails(4, AllOf(HasSubstr(block("local[1-3] (3)", "no\n")),
                             HasSubstr("local2 exited with code 2"))));
  const auto report = json("beoctl exec --json" + failing);
  EXPECT_EQ(report["exit_code"], 4);
  EXPECT_EQ(report["nodes"][1]["name"], "local2");
  EXPECT_EQ(report["nodes"][1]["exit_code"], 2);
  EXPECT_EQ(report["nodes"][1]["stderr"], "no\n");

  EXPECT_THAT(sh("beoctl exec --timeout 2s -w 'local[1-2]' '[ $BEO_RANK = 0 ] || sleep 1000'"),
              Fails(124, HasSubstr("local2 reached the time limit")));
  EXPECT_THAT(sh("beoctl exec -w local7 true"), Fails(125, HasSubstr("local7 is not a node")));
  EXPECT_THAT(sh("beoctl exec -D /nowhere true"), Fails(125, HasSubstr("cannot enter /nowhere")));
}

TEST_F(LocalExec, StartsLikeSshAndTakesNoSlot) {
  ASSERT_THAT(sh("beoctl run -d --no-mpi -np 12 sleep 1000"), Succeeds());
  write("../.profile", "export FROM_PROFILE=yes\n");
  const std::string look = " -l -w local1 'echo ${PWD/#$HOME/home} $FROM_PROFILE$MINE'";
  EXPECT_THAT(sh("MINE=x beoctl exec" + look), Prints("local1: home\n"));
  EXPECT_THAT(sh("beoctl exec --login -D ." + look), Prints("local1: home/work yes\n"));

  ASSERT_THAT(sh("beoctl exec -w local1 'sleep 1000 >/dev/null 2>&1 & echo $! >work/daemon'"),
              Succeeds());
  ASSERT_THAT(sh("beoctl kill 1"), Succeeds());
  EXPECT_TRUE(eventually([&] { return job_processes().size() == 1; }));
  EXPECT_THAT(sh("kill $(<daemon)"), Succeeds());
}

TEST_F(LocalExec, FanoutKeepsNodesApartAndEachGetsAllTheInput) {
  const std::string sum = sh("seq 3000000 | md5sum").out;
  EXPECT_THAT(
      sh("seq 3000000 | beoctl exec --fanout 1 -x localhost 'mkdir lock && md5sum && rmdir lock'"),
      Prints(block("local[1-3] (3)", sum)));
  EXPECT_THAT(sh("seq 3000000 | beoctl exec -x localhost '[ $BEO_NODE = local1 ] || md5sum'"),
              Prints(block("local[2-3] (2)", sum)));
  EXPECT_THAT(sh("yes | beoctl exec -l -w local1 head -1"), Prints("local1: y\n"));
  EXPECT_THAT(sh("seq 3 | while read n; do beoctl exec -l -w local1 echo $n; done"),
              Prints("local1: 1\nlocal1: 2\nlocal1: 3\n"));
  EXPECT_THAT(sh("beoctl rerun 1"), Fails(125, HasSubstr("had input")));

  Process cut = start("exec beoctl exec -l -w local1 'tee work/whole'");
  cut.write("one\n");
  ASSERT_TRUE(cut.await_output("one"));
  cut.signal(SIGHUP);
  EXPECT_THAT(cut.wait(), Exits(75));
  EXPECT_THAT(sh("echo two | beoctl attach >&2 && cat whole"), Prints("one\ntwo\n"));
  EXPECT_THAT(sh("find $BEO_STATE_DIR -name '*.input'"), Prints(""));
}

TEST_F(LocalExec, TheProgressLineNamesWhoIsWorkingAndControlCCancels) {
  Process exec = start_on_terminal(
      "beoctl exec --fanout 2 -x localhost 'echo $BEO_NODE began; [ $BEO_NODE = local1 ] || sleep "
      "1000'");
  ASSERT_TRUE(exec.await_output("1 of 3 done; working: local[2-3]"));
  ASSERT_TRUE(log_shows(*this, 1, "local3 began"));
  exec.write("\x03");
  const Result result = exec.wait();
  EXPECT_THAT(result, Exits(130));
  EXPECT_THAT(result.out, AllOf(HasSubstr("local3 began"), HasSubstr("it had finished on local1")));
  EXPECT_TRUE(eventually([&] { return job_processes().empty(); }));
}

TEST_F(Exec, OutlivesItsClientAndEveryDaemonAndRunsOnceOnEachNode) {
  write("script",
        std::string("hostname >>work/ran; echo waiting; ") + until_go + "\necho finished\n");
  Process exec = start_on_terminal("exec beoctl exec --fanout 1 bash <script");
  ASSERT_TRUE(log_shows(*this, 1, "head: waiting"));
  exec.hang_up();
  EXPECT_THAT(exec.wait(), Exits(75));
  for (const char* host : {"head", "node1"}) ASSERT_GT(kill_on(host, "beod "), 0);
  EXPECT_THAT(sh("touch go; beoctl wait 1 && sort ran"), Prints("head\nnode1\nnode2\nnode3\n"));
  EXPECT_THAT(sh("beoctl logs --fold"),
              Prints("head,node[1-3]: waiting\nhead,node[1-3]: finished\n"));
  EXPECT_TRUE(nothing_remains());
}

TEST_F(Exec, ANodeOutOfReachIsReportedAndItsCommandIsNotBrokenOff) {
  configure("3s");
  Process exec = start(
      std::string("beoctl exec -l 'echo waiting; ") + until_go +
      "; until [ $BEO_NODE != node2 -o -e work/back ]; do sleep 0.02; done; touch /tmp/whole'");
  ASSERT_TRUE(exec.await_output("node2: waiting"));
  ASSERT_THAT(sh("beoctl exec -d --fanout 1 -w 'node[2-3]' 'echo waiting; until [ -e work/back ]; "
                 "do sleep 0.02; done'"),
              Prints("2\n"));
  ASSERT_TRUE(log_shows(*this, 2, "node2: waiting"));
  unplug("node2");
  write("go", "");
  EXPECT_THAT(exec.wait(), Fails(125, HasSubstr("node2 was lost")));
  EXPECT_THAT(sh("beoctl wait 2"),
              Fails(125, HasSubstr("not run on node3: its turn was to follow")));
  const Result again = sh("beoctl exec echo here");
  EXPECT_THAT(again, Fails(125, HasSubstr("not run on node2: down")));
  EXPECT_EQ(again.out, block("head,node[1,3] (3)", "here\n"));
  EXPECT_THAT(sh(" beoctl cp ring /tmp/"), Fails(1, HasSubstr("not copied to node2: it is down")));

  plug("node2");
  ASSERT_TRUE(node_becomes(*this, "node2", "up"));
  write("back", "");
  EXPECT_TRUE(nothing_remains());
  EXPECT_THAT(sh("beoctl exec test -e /tmp/whole"), Succeeds());
}

TEST_F(Exec, SudoGetsThePasswordAndNothingElseDoes) {
  const std::string password = "p4ss w0rd";
  for (const char* host : {"head", "node1"}) ASSERT_NO_FATAL_FAILURE(set_password(host, password));
  ASSERT_THAT(root_on("head", "echo 'breca ALL=(ALL) ALL' >/etc/sudoers.d/test"), Succeeds());
  ASSERT_THAT(root_on("node1", "echo 'breca ALL=(ALL) ALL' >/etc/sudoers.d/test"), Succeeds());
  ASSERT_THAT(root_on("node2", "echo 'breca ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/test"),
              Succeeds());
  const auto with_password = [&](const std::string& command, const std::string& typed) {
    Process exec = start_on_terminal(command);
    EXPECT_TRUE(exec.await_output("Password for sudo"));
    exec.write(typed + "\n");
    return exec;
  };

  Process exec = with_password(
      "echo input | beoctl exec --sudo -x node3 'id -un; cat; env; until [ -e work/go ]; do sleep "
      "0.02; done'",
      password);
  for (const char* host : {"head", "node1", "node2"}) {
    ASSERT_TRUE(log_shows(*this, 1, std::string(host) + ": root\n"));
    ASSERT_TRUE(log_shows(*this, 1, std::string(host) + ": input\n"));
    EXPECT_THAT(
        root_on(
            host,
            "grep -rls 'p4ss w[0]rd' /proc/[0-9]*/{cmdline,environ} /var/tmp /tmp /run /mirror"),
        ::testing::Field(&Result::out, ""));
  }
  write("go", "");
  EXPECT_THAT(exec.wait(), Prints(Not(HasSubstr(password))));
  EXPECT_THAT(sh("grep -rl 'p4ss w[0]rd' /var/tmp"), Exits(1));

  const Result wrong = with_password("beoctl exec --sudo -w node1,node2 id -un", "wrong").wait();
  EXPECT_THAT(wrong, Exits(125));
  EXPECT_THAT(wrong.out, AllOf(HasSubstr("not run on node1: sudo did not accept the password"),
                               HasSubstr("root")));
  EXPECT_THAT(sh("beoctl exec --sudo -w node1 true"),
              Fails(125, HasSubstr("sudo wants a password")));

  write("tidy",
        "#!/bin/sh\ntrap 'sleep 0.2; echo tidied; exit' TERM; echo ready; sleep 1000 & wait\n");
  ASSERT_THAT(
      sh("beoctl exec -d --sudo -w node2 -D . -e PATH=/usr/bin 'setsid sleep 1000 & ./tidy; true'"),
      Prints("4\n"));
  ASSERT_TRUE(log_shows(*this, 4, "ready"));
  EXPECT_THAT(sh("beoctl kill 4 && beoctl logs 4"), Prints(HasSubstr("tidied")));
  EXPECT_THAT(root_on("node2", "pgrep -f '^sleep 1000'"), Exits(1));
}

}  // namespace
}  // namespace beo::testing
