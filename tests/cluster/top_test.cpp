#include "lib/base/os/files.h"
#include "tests/cluster/harness/clusters.h"
#include "tests/cluster/harness/tmux.h"

namespace beo::testing {
namespace {

using Top = Hosts;
using LocalTop = Local;

TEST_F(Top, ShowsAJobOnJustItsNodesAndANodeGoingDown) {
  configure("60s");
  Tmux top(*this, 140, 24);
  top.type("'NO_COLOR=1 beoctl top' Enter");
  ASSERT_TRUE(top.shows("3 up  1 drained"));
  top.type("v");
  ASSERT_THAT(sh("beoctl run -d -J spin --no-mpi -np 2 -w node1,node3 sh -c 'while :; do :; done'"),
              Succeeds());
  // All hosts have the same CPUs, so on the others the job's load is that of a stranger.
  EXPECT_TRUE(
      top.shows("head +drained +0/\\d+ [^|\n]*%.*\n node1 +up +1/4 \\|.*1 spin.*\n node2 +up +0/4 "
                "#[^|\n]*%.*\n node3 +up +1/4 \\|.*1 spin"));

  power_off("node2");
  EXPECT_TRUE(top.shows("node2 +down \\ds"));
  EXPECT_THAT(top.screen, HasSubstr("1 down"));
  power_on("node2");
  EXPECT_TRUE(top.shows("node2 +up"));

  const Process stranger = start_on("node3", "exec sha256sum /dev/zero");
  top.type("End Enter");
  EXPECT_TRUE(top.shows("\\d cores?, [^]*breca .*sha256sum"));
  EXPECT_TRUE(top.shows("sh +1 spin, rank 1"));
  top.type("q");
  EXPECT_TRUE(eventually([&] { return sh_on("node3", "pgrep -f -c '^beo-probe'").out == "0\n"; }))
      << "nobody is looking";
}

TEST_F(LocalTop, OpensAJobAttachesSignalsAndKills) {
  write("job",
        "#!/bin/bash\ntrap 'echo caught' USR1\nprintf '\\033[2J\\033]0;title\\aready 日本語\\n'\n"
        // A read that times out in the middle of a line would lose its start.
        "while :; do read -t 0 && read line && echo \"got $line\"; sleep 0.2; done\n");
  Tmux top(*this, 100, 30);
  top.type(
      "\"beoctl run -d --no-mpi -np 2 -J \\$'a\\\\033[31mb' ./job; beoctl top; echo code\\$?\" "
      "Enter");
  ASSERT_TRUE(top.shows("1 running"));
  top.type("Tab Tab Enter");
  ASSERT_TRUE(top.shows("1 ab running[^]*\\ds idle[^]*Log[^]*1 ready 日本語"));
  EXPECT_THAT(top.tmux("display -p '#{pane_title}'"), Prints(Not(HasSubstr("title"))));

  top.type("a");
  ASSERT_TRUE(eventually([&] { return top.tmux("display -p '#{alternate_on}'").out == "0\n"; }));
  top.type("C-z");
  ASSERT_TRUE(top.shows("Stopped"));
  top.type("'clear; fg; echo code$?' Enter");
  ASSERT_TRUE(eventually(
      [&] { return top.tmux("display -p '#{pane_current_command}'").out == "beoctl\n"; }));
  top.type("hello Enter");
  ASSERT_TRUE(top.shows("\ngot hello"));
  top.type("'C-\\'");
  ASSERT_TRUE(top.shows("Log[^]*0 got hello"));

  top.type("F9 Down Down Down Down Enter");
  ASSERT_TRUE(top.shows("Send SIGUSR1 to job 1"));
  top.type("y");
  EXPECT_TRUE(top.shows("0 caught"));
  top.type("k Enter");
  ASSERT_TRUE(top.shows("Cancel job 1"));
  // The second signal is handled after whatever "n" did.
  top.type("n F9 Down Down Down Down Enter y");
  EXPECT_TRUE(
      eventually([&] { return sh("beoctl logs 1 --rank 0 | grep -c caught").out == "2\n"; }));
  EXPECT_EQ(json("beoctl show --json")["state"], "running");
  top.type("k Enter y");
  EXPECT_TRUE(top.shows("1 ab cancelled"));

  top.type("1 Right d");
  EXPECT_TRUE(node_becomes(*this, "local1", "drained"));
  top.type("r");
  EXPECT_TRUE(node_becomes(*this, "local1", "up"));
  top.type("M-d");
  top.type("F10");
  EXPECT_TRUE(top.shows("code0"));
  EXPECT_EQ(json("beoctl nodes --json local1")[0]["state"], "up");
  EXPECT_THAT(top.tmux("display -p '#{alternate_on}#{mouse_any_flag}#{cursor_flag}'"),
              Prints("001\n"));
}

TEST_F(LocalTop, ResizesTakesClicksAndOutlivesTheController) {
  Tmux top(*this, 80, 24);
  top.type("'TERM=xterm-256color beoctl top' Enter");
  ASSERT_TRUE(top.shows("local3 up"));
  EXPECT_TRUE(top.shows("38;5;", "-e"));
  top.tmux("resize-window -x 20 -y 5");
  EXPECT_TRUE(top.shows("^ 3 up[^]*Quit"));
  top.tmux("resize-window -x 250 -y 70");
  EXPECT_TRUE(top.shows("^ beoctl.{200}"));
  top.type("-l $'\\033[<0;27;1M\\033[<0;27;1m'");
  EXPECT_TRUE(top.shows("ID NAME"));

  const std::string controller = std::to_string(json("beoctl status --json")["pid"].get<int>());
  ASSERT_THAT(sh("kill -STOP " + controller), Succeeds());
  EXPECT_TRUE(top.shows("No word from the controller[^]*4 stale"));
  top.type("1 d");
  EXPECT_TRUE(top.shows("needs the controller"));
  ASSERT_THAT(sh("kill -KILL " + controller), Succeeds());
  EXPECT_TRUE(top.shows("3 up"));
  ASSERT_THAT(sh("beoctl down"), Succeeds());
  EXPECT_TRUE(top.shows("has been stopped"));
  EXPECT_THAT(sh("beoctl status"), Exits(1));
  ASSERT_THAT(sh("beoctl up"), Succeeds());
  EXPECT_TRUE(top.shows("3 up"));
}

TEST_F(LocalTop, FitsItselfToTheTerminalOrDoesWithoutOne) {
  const auto drawn_with = [&](const std::string& variables) {
    Process top = start_on_terminal(variables + " beoctl top");
    EXPECT_TRUE(top.await_output("Quit"));
    EXPECT_TRUE(top.await_output("local3"));
    top.write("q");
    const Result result = top.wait();
    EXPECT_THAT(result, Succeeds());
    return result.out;
  };
  EXPECT_THAT(drawn_with("TERM=xterm LANG=C"),
              AllOf(HasSubstr("[32m"), Not(HasSubstr("38;5")), Not(HasSubstr("\xe2"))));
  EXPECT_THAT(drawn_with("NO_COLOR=1"),
              AllOf(HasSubstr("╭"), Not(HasSubstr("[32m")), Not(HasSubstr("38;5"))));
  EXPECT_THAT(start_on_terminal("TERM=dumb beoctl top").wait().out, HasSubstr("cannot draw"));
  EXPECT_THAT(sh("beoctl top"), Fails(2, HasSubstr("--once")));

  ASSERT_THAT(sh("beoctl run -d -J nap --no-mpi -w local2 sh -c 'echo asleep; sleep 1000'"),
              Succeeds());
  ASSERT_TRUE(log_shows(*this, 1, "asleep"));
  EXPECT_THAT(sh("beoctl top --once"),
              Prints(AllOf(HasSubstr("local3 up"), HasSubstr("1 nap"), Not(HasSubstr("\033")))));
  EXPECT_THAT(sh("beoctl top --once --job nap"),
              Prints(AllOf(HasSubstr("0 asleep"), HasSubstr("idle"))));
  EXPECT_THAT(sh("beoctl top --once --node local2"),
              Prints(AllOf(HasSubstr("Core 0"), HasSubstr("nap:0"), HasSubstr("COMMAND"))));
  EXPECT_THAT(sh("beoctl top --once --node local7"), Fails(1, HasSubstr("not a node")));
}

TEST_F(LocalTop, OpensATaskOfAnArray) {
  ASSERT_THAT(sh("beoctl run --array 1-2 sh -c 'echo hello $BEO_ARRAY_INDEX'"), Succeeds());
  EXPECT_THAT(sh("beoctl top --once --job 1.2"),
              Prints(AllOf(HasSubstr("1.2 sh"), HasSubstr("hello 2"))));
}

}  // namespace
}  // namespace beo::testing
