// The other tests are only as good as these promises of the harness and the testbed.
#include "tests/cluster/harness/harness.h"

#include <gtest/gtest-spi.h>
#include <termios.h>

#include <csignal>

#include "lib/base/os/files.h"
#include "tests/cluster/harness/run_folder.h"

namespace beo::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

using Harness = Practice;
using TestbedHosts = Testbed;

TEST_F(Harness, KeepsCodeOutAndErrApart) {
  write("bin/tell", "#!/bin/sh\necho one; echo two; echo bad >&2; exit 3\n");
  const Result result = sh("bin/tell");
  EXPECT_THAT(result, Fails(3, "bad\n"));
  EXPECT_THAT(result, Not(Prints("one\ntwo\n")));
  EXPECT_THAT(lines(result.out), ElementsAre("one", "two"));
}

TEST_F(Harness, PassesMoreDataThanAPipeHolds) {
  const std::string data(4 << 20, 'x');
  Process cat = start("cat");
  cat.write(data);
  cat.close_stdin();
  EXPECT_TRUE(cat.wait().out == data);
}

TEST_F(Harness, FailsAndKillsACommandThatHangs) {
  EXPECT_NONFATAL_FAILURE(sh("sleep 1000 | sleep 1000", 200ms), "still runs");
  EXPECT_TRUE(eventually([&] { return processes().empty(); }));
}

TEST_F(Harness, FindsAProcessThatLeftItsSession) {
  ASSERT_THAT(sh("setsid -f sleep 1000 &>/dev/null"), Succeeds());
  const auto sleeper = ElementsAre(Field(&ProcessEntry::command, "sleep 1000"));
  ASSERT_TRUE(eventually([&] { return ::testing::Value(processes(), sleeper); }));
  kill(processes()[0].pid, SIGKILL);
}

TEST_F(TestbedHosts, GiveACommandARealTerminal) {
  Process shell = start_on_terminal(
      "trap 'stty size' WINCH; trap 'echo caught' INT; stty -echo size </dev/tty;"
      "while :; do read -rt 0.05; done",
      {.rows = 30, .columns = 100});
  ASSERT_TRUE(shell.await_output("30 100"));
  EXPECT_TRUE(eventually([&] { return (shell.terminal_modes().c_lflag & ECHO) == 0; }));
  shell.resize({.rows = 10, .columns = 40});
  ASSERT_TRUE(shell.await_output("10 40"));
  shell.write("\x03");
  ASSERT_TRUE(shell.await_output("caught"));
  shell.hang_up();
  EXPECT_THAT(shell.wait(), Exits(128 + SIGHUP));
}

TEST_F(TestbedHosts, LetASignalReachTheProgramItself) {
  Process shell = start_on(
      "node1", "trap 'exit 7' USR1; echo ready >/dev/stderr; while :; do sleep 0.05; done");
  ASSERT_TRUE(shell.await_output("ready"));
  shell.signal(SIGUSR1);
  EXPECT_THAT(shell.wait(), Exits(7));
}

TEST_F(TestbedHosts, ShareOnlyTheMirror) {
  ASSERT_THAT(sh("touch shared /tmp/own /var/tmp/own && test -d /opt/beo/libexec"), Succeeds());
  EXPECT_THAT(sh("ssh node2 'hostname; ls work/shared; find /tmp /var/tmp /opt/beo -mindepth 1'"),
              Prints("node2\nwork/shared\n"));
  EXPECT_THAT(guest_on("node1", "ls ~breca/.ssh"), Fails(2, HasSubstr("Permission denied")));
}

TEST_F(TestbedHosts, LoseProcessesAndMemoryInAPowerCut) {
  Process job = start_on("node1", "touch /tmp/memory /var/tmp/disk; echo ready; exec sleep 1000");
  ASSERT_TRUE(job.await_output("ready"));
  EXPECT_THAT(processes_on("node1"), Contains(Field(&ProcessEntry::command, HasSubstr("sleep"))));
  EXPECT_THAT(processes_on("node2"), IsEmpty());
  power_off("node1");
  EXPECT_THAT(job.wait(), Exits(128 + SIGKILL));
  EXPECT_THAT(sh_on("node1", "true"), Fails(1, HasSubstr("node1 is off")));
  power_on("node1");
  EXPECT_THAT(sh("ssh node1 find /tmp /var/tmp -type f"), Prints("/var/tmp/disk\n"));
}

TEST_F(TestbedHosts, FallSilentWhileUnplugged) {
  unplug("node3");
  EXPECT_THAT(sh("ssh -o ConnectTimeout=1 node3 true"), Exits(255));
  plug("node3");
  EXPECT_THAT(sh("ssh -o ConnectionAttempts=10 node3 true"), Succeeds());
}

TEST_F(TestbedHosts, GoDownWithTheirOwner) {
  const std::string folder = run_folder() + "-second-testbed";
  Process owner({.argv = {"/bin/bash", "-c",
                          "TESTBED_OWNER=$$ \"$0\" up 1 && \"$0\" user node1 sh -c "
                          "'echo ready; sleep 1000'; echo gone",
                          BEO_TESTBED},
                 .environment = {"PATH=/usr/bin:/bin", "TESTBED=" + folder}});
  ASSERT_TRUE(owner.await_output("ready"));
  owner.signal(SIGKILL);
  EXPECT_THAT(owner.wait(), Exits(128 + SIGKILL));  // the output ends only with that sleep
  EXPECT_TRUE(eventually([&] { return !file_exists(folder); }));
  EXPECT_THAT(sh("ssh node1 true"), Succeeds());
}

}  // namespace
}  // namespace beo::testing
