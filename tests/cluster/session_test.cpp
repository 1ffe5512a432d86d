// A job outlives whoever is watching it.
#include <termios.h>

#include <csignal>

#include "tests/cluster/harness/clusters.h"
#include "tests/cluster/harness/tmux.h"

namespace beo::testing {
namespace {

using Session = Hosts;
using Keys = Local;
using FullScreen = Local;

constexpr const char* over_ssh =
    "exec ssh -tt head 'cd work; /opt/beo/bin/beoctl run -np 3 -ppn 1 ./count 9'";

bool is_raw(const Process& process) {
  return (process.terminal_modes().c_lflag & (ICANON | ECHO)) == 0;
}

void expect_it_goes_on(Cluster& cluster) {
  Process again = cluster.start_on_terminal("beoctl attach");
  // Well past the 200 lines that are replayed.
  ASSERT_TRUE(eventually([&] { return lines(again.out()).size() > 450; })) << again.out();
  cluster.write("stop", "");
  const Result result = again.wait();
  EXPECT_EQ(result.code, 9);
  EXPECT_TRUE(
      counts_in_full(result.out.substr(0, result.out.find("beoctl: job 1 failed")), 3, false));
  EXPECT_TRUE(counts_in_full(cluster.sh("beoctl logs").out, 3));
}

TEST_F(Session, SurvivesAKilledSshClient) {
  Process ssh = start_on("node3", over_ssh);
  ASSERT_TRUE(ssh.await_output("rank 2 line 5"));
  ssh.signal(SIGKILL);
  ASSERT_TRUE(eventually([&] { return sh("pgrep -x beoctl").code == 1; }));
  expect_it_goes_on(*this);
}

TEST_F(Session, SurvivesASilentlyCutSshLink) {
  Process ssh = start_on("node3", over_ssh);
  ASSERT_TRUE(ssh.await_output("rank 2 line 5"));
  ASSERT_THAT(root_on("head", firewall("tcp dport 22 drop")), Succeeds());
  expect_it_goes_on(*this);
}

TEST_F(Session, WithoutATerminalADroppedSshIsNotTheEndOfInput) {
  Process ssh = start_on("node3", "exec ssh head /opt/beo/bin/beoctl run -np 1 cat");
  ssh.write("first\n");
  ASSERT_TRUE(ssh.await_output("first"));
  ssh.signal(SIGKILL);
  ASSERT_TRUE(eventually([&] { return sh("pgrep -x beoctl").code == 1; }));
  EXPECT_THAT(sh("echo second | beoctl attach"), Prints("first\nsecond\n"));
}

TEST_F(Session, AFrozenViewerSlowsNobody) {
  write("flood", "#!/bin/sh\necho ready; until [ -e go ]; do sleep 0.02; done; seq 4000000\n");
  Process frozen = start_on_terminal("beoctl run -np 3 -ppn 1 ./flood");
  ASSERT_TRUE(frozen.await_output("ready"));
  Process onlooker = start("exec beoctl attach --read-only >seen");
  Process also_frozen = start("beoctl attach");
  ASSERT_TRUE(also_frozen.await_output("ready"));
  ASSERT_TRUE(eventually([&] { return sh("grep -c ready seen").out == "3\n"; }));
  frozen.signal(SIGSTOP);
  also_frozen.signal(SIGSTOP);
  write("go", "");
  EXPECT_THAT(onlooker.wait(), Succeeds());
  EXPECT_THAT(sh("wc -l <seen"), Prints("12000003\n"));
}

TEST_F(Session, AShellOpensOnADrainedNodeAndTakesNoSlot) {
  ASSERT_THAT(sh("beoctl node drain node2"), Succeeds());
  Process shell = start_on_terminal("beoctl shell node2");
  ASSERT_TRUE(eventually([&] { return is_raw(shell); }));
  shell.write("echo on-$(hostname)\n");
  ASSERT_TRUE(shell.await_output("on-node2"));
  EXPECT_EQ(slots_used(*this), 0);
  shell.write("exit 3\n");
  EXPECT_EQ(shell.wait().code, 3);
}

TEST_F(Keys, CtrlCCancelsUnderRun) {
  Process run = start_on_terminal("beoctl run -np 3 -ppn 1 ./count");
  ASSERT_TRUE(run.await_output("line 3"));
  run.write("\x03");
  const Result result = run.wait();
  EXPECT_EQ(result.code, 130);
  EXPECT_THAT(result.out, HasSubstr("job 1 was cancelled by Ctrl-C"));
  EXPECT_TRUE(eventually([&] { return job_processes().empty(); }));
}

TEST_F(Keys, UnderAttachItTakesASecondCtrlC) {
  ASSERT_THAT(sh("beoctl run -d -np 2 ./count"), Succeeds());
  Process onlooker = start_on_terminal("beoctl attach --read-only");
  ASSERT_TRUE(onlooker.await_output("line 3"));
  onlooker.write("\x03");
  EXPECT_EQ(onlooker.wait().code, 75);

  Process attach = start_on_terminal("beoctl attach");
  ASSERT_TRUE(attach.await_output("line 3"));
  attach.write("\x03");
  ASSERT_TRUE(attach.await_output("Ctrl-C again"));
  attach.write("\x03");
  EXPECT_EQ(attach.wait().code, 130);
}

TEST_F(Keys, EveryOtherWayOutDetachesAndKeepsInputOpen) {
  Process run = start_on_terminal("beoctl run -np 2 sed -u s/^/got-/");
  run.write("a\n");
  ASSERT_TRUE(run.await_output("got-a"));
  run.write("\x1c");
  EXPECT_THAT(run.wait(), Exits(75));
  EXPECT_THAT(run.out(), HasSubstr("beoctl attach 1"));

  for (const int signal : {SIGHUP, SIGTERM, SIGKILL}) {
    Process attach = start_on_terminal("beoctl attach");
    attach.write(std::to_string(signal) + "\n");
    ASSERT_TRUE(attach.await_output("got-" + std::to_string(signal) + "\r"));
    signal == SIGHUP ? attach.hang_up() : attach.signal(signal);
    EXPECT_EQ(attach.wait().code, signal == SIGKILL ? 137 : 75);
  }
  Process onlooker = start("echo ignored | beoctl attach --read-only");
  ASSERT_TRUE(onlooker.await_output("got-9"));
  const std::string all = "got-a\ngot-1\ngot-15\ngot-9\ngot-z\n";
  EXPECT_THAT(sh("echo z | beoctl attach"), Prints(all));
  EXPECT_THAT(onlooker.wait(), Prints(all));
}

TEST_F(Keys, KillOnDetachEndsTheJobWithItsClient) {
  Process run = start("beoctl run --kill-on-detach -np 2 ./count");
  ASSERT_TRUE(run.await_output("line 3"));
  run.signal(SIGKILL);
  EXPECT_THAT(sh("beoctl wait"), Fails(130, HasSubstr("its client went away")));
}

TEST_F(Keys, AttachingToAFinishedJobShowsItsEndAndItsCode) {
  ASSERT_THAT(sh("beoctl run -np 1 sh -c 'seq 1000000; exit 6' >/dev/null"), Exits(6));
  const Result result = sh("beoctl attach 1");
  EXPECT_THAT(result, Fails(6, HasSubstr("for earlier output: beoctl logs 1")));
  EXPECT_EQ(result.out, sh("seq 999801 1000000").out);
}

TEST_F(Keys, RerunRepeatsCommandDirectoryAndEnvironment) {
  ASSERT_THAT(sh("cd /; WORD=hi beoctl run -J first -np 2 sh -c 'echo $WORD $PWD $BEO_JOB_ID'"),
              Succeeds());
  EXPECT_THAT(sh("beoctl rerun first"), Prints("hi / 2\nhi / 2\n"));
}

TEST_F(Keys, ShowGivesEachRanksCpuTimeAndPeakMemory) {
  write("work.py",
        "import os, time\nif os.environ['BEO_RANK'] == '1':\n  x = b'x' * 200_000_000\n  while "
        "time.process_time() < 0.5: pass\n");
  ASSERT_THAT(sh("beoctl run -np 2 python3 work.py"), Succeeds());
  const auto ranks = json("beoctl show --json")["ranks"];
  EXPECT_GE(ranks[1]["cpu_seconds"], 0.5);
  EXPECT_GT(ranks[1]["peak_memory_bytes"], 200'000'000);
  EXPECT_LT(ranks[0]["peak_memory_bytes"], 100'000'000);
  EXPECT_THAT(sh("beoctl show"), Prints(AllOf(HasSubstr("python3 work.py"), HasSubstr("local1:2"),
                                              HasSubstr("PEAK MEMORY"))));
}

TEST_F(FullScreen, AReplGetsKeysAndSizeAndSurvivesADetach) {
  Process run =
      start_on_terminal("beoctl run --pty -np 1 python3 -q; echo code$?; read", {30, 100});
  ASSERT_TRUE(run.await_output(">>> "));
  ASSERT_TRUE(eventually([&] { return is_raw(run); }));
  run.write("import os, time; kept = 6 * 7; print('slee' + 'ping'); time.sleep(1000)\r");
  ASSERT_TRUE(run.await_output("sleeping"));
  run.write("\x03");
  ASSERT_TRUE(run.await_output("KeyboardInterrupt"));
  run.write(
      "while os.get_terminal_size().columns != 120: time.sleep(0.01)\r\rprint('wi' + 'de')\r");
  run.resize({40, 120});
  ASSERT_TRUE(run.await_output("wide"));
  run.write("\x1c");
  ASSERT_TRUE(run.await_output("code75"));
  EXPECT_FALSE(is_raw(run));

  Process attach = start_on_terminal("beoctl attach");
  ASSERT_TRUE(eventually([&] { return is_raw(attach); }));
  attach.write("exit(kept)\r");
  EXPECT_EQ(attach.wait().code, 42);
}

TEST_F(FullScreen, HtopIsRedrawnOnATerminalThatMissedItsStart) {
  Tmux terminal(*this, 100, 30);
  const auto on_alternate_screen = [&] {
    return terminal.tmux("display -p '#{alternate_on}#{keypad_flag}'").out;
  };
  // Enough output first that the attach cannot replay the start. htop misses a resize
  // while it starts, so it waits until the attach has set the size.
  write("noisy",
        "#!/bin/sh\nprintf '\\033[?1049h\\033='; seq 100000; read go\n"
        "until [ \"$(stty size)\" = '30 100' ]; do :; done; exec htop -p $$\n");
  ASSERT_THAT(sh("TERM=xterm beoctl run -d --pty --no-mpi ./noisy"), Succeeds());
  ASSERT_TRUE(log_shows(*this, 1, "100000"));
  terminal.type("'beoctl attach' Enter");
  ASSERT_TRUE(terminal.shows("100000"));
  EXPECT_EQ(on_alternate_screen(), "11\n");
  terminal.type("Enter");
  ASSERT_TRUE(terminal.shows("F10Quit"));

  terminal.type("'C-\\'");
  ASSERT_TRUE(terminal.shows("detached"));
  EXPECT_EQ(on_alternate_screen(), "00\n");
  terminal.type("'beoctl attach; echo code$?' Enter");
  ASSERT_TRUE(terminal.shows("F10Quit"));
  terminal.type("q");
  EXPECT_TRUE(terminal.shows("code0"));
}

}  // namespace
}  // namespace beo::testing
