// A job's input and output, and its log.

#include <csignal>

#include "tests/cluster/harness/clusters.h"

namespace beo::testing {
namespace {

using Stdio = Local;
using Logs = Local;
using NetworkStdio = Hosts;

constexpr const char* until_stop = "until [ -e stop ]; do sleep 0.02; done";

TEST_F(NetworkStdio, LinesOfDifferentRanksNeverMix) {
  // Each line is one letter, many times over, written in pieces that ignore line ends.
  write("letters", R"(#!/usr/bin/python3
import os
letter = bytes([97 + int(os.environ["BEO_RANK"])])
text = (letter * 99 + b"\n") * 20000 + letter * 999999 + b"\n"
for at in range(0, len(text), 777): os.write(1, text[at:at + 777])
)");
  EXPECT_THAT(sh("beoctl run -np 6 -ppn 2 ./letters >out; tr -s a-z <out | sort | uniq -c | tr -d "
                 "' \\n'; wc -c <out"),
              Prints("20001a20001b20001c20001d20001e20001f18000000\n"));
}

TEST_F(NetworkStdio, BinaryDataOfAnySizePassesThroughRankZeroUnchanged) {
  ASSERT_THAT(sh("head -c 30000000 /dev/urandom >data"), Succeeds());
  EXPECT_THAT(sh("beoctl run -np 1 cat <data | cmp - data"), Succeeds());
  EXPECT_THAT(sh("cat data | beoctl run -np 3 -ppn 1 cat | cmp - data"), Succeeds());
}

TEST_F(Stdio, OnlyRankZeroReadsInput) {
  EXPECT_THAT(sh("seq 3 | beoctl run -l -np 3 wc -l | sort"), Prints("[0] 3\n[1] 0\n[2] 0\n"));
  EXPECT_THAT(sh("yes | beoctl run -np 2 head -1"), Prints("y\n"));
  EXPECT_THAT(sh("beoctl run -np 1 cat <&-"), Prints(""));
}

TEST_F(Stdio, StreamsStayApartAndUnfinishedLinesToo) {
  const Result result = sh("beoctl run -np 2 sh -c 'printf out; echo err >&2'");
  EXPECT_EQ(result.out, "out\nout");
  EXPECT_EQ(result.err, "err\nerr\n");
  EXPECT_THAT(sh("beoctl logs"), AllOf(Prints("out\nout"), Fails(0, "err\nerr\n")));
}

TEST_F(Stdio, AJobThatReadsNothingLeavesALoopsInputAlone) {
  EXPECT_THAT(sh("seq 3 | while read n; do beoctl run -np 1 echo $n; done"), Prints("1\n2\n3\n"));
  EXPECT_THAT(sh("seq 3 >list; while read n; do beoctl run -d -np 1 true; done <list"),
              Prints("4\n5\n6\n"));
  EXPECT_THAT(sh("(beoctl run -np 1 wc -l; wc -l) <list"), Prints("3\n0\n"));
}

TEST_F(Stdio, ADetachedJobGetsWhatItsInputWasRedirectedFrom) {
  EXPECT_THAT(sh("seq 300000 >list; beoctl wait $(beoctl run -d -np 1 wc -l <list); beoctl logs"),
              Prints("300000\n"));
  EXPECT_THAT(sh("beoctl wait $(seq 5 | beoctl run -d -np 1 wc -l); beoctl logs"), Prints("5\n"));
  EXPECT_THAT(sh("beoctl wait $(beoctl run -d -np 1 wc -l); beoctl logs"), Prints("0\n"));
}

TEST_F(Stdio, OnATerminalRanksHaveOneAndShowProgressAtOnce) {
  Process run = start_on_terminal(
      std::string(
          R"(beoctl run -np 2 sh -c 'test -t 1 -a -t 2 && stty size <&1; printf "\033[31m1%%\r2%%\033[m"; )") +
          until_stop + "'",
      {30, 100});
  ASSERT_TRUE(run.await_output("\033[31m1%\r2%\033[m"));
  EXPECT_THAT(run.out(), HasSubstr("30 100\r\n"));
  write("stop", "");
  EXPECT_THAT(run.wait(), Succeeds());
  EXPECT_THAT(sh("beoctl run -np 1 test -t 1"), Exits(1));
}

TEST_F(Stdio, APromptShowsAndItsAnswerArrives) {
  Process run =
      start_on_terminal("beoctl run -np 2 sh -c '[ $BEO_RANK = 1 ] || { printf name?; wc -c; }'");
  ASSERT_TRUE(run.await_output("name?"));
  run.write("four\n");
  run.close_stdin();
  EXPECT_THAT(run.wait(), Prints(HasSubstr("5\r\n")));
}

TEST_F(Stdio, InTheBackgroundItLeavesTheTerminalToTheShell) {
  Process shell = start_on_terminal("bash --norc -i");
  shell.write("beoctl run -np 1 sh -c 'echo up$BEO_RANK; read a; echo got$a' &\n");
  ASSERT_TRUE(shell.await_output("up0"));
  shell.write("echo shell$((1+1)); jobs\n");
  ASSERT_TRUE(shell.await_output("shell2"));
  ASSERT_TRUE(shell.await_output("Running"));
  shell.write("echo back$((1+1)); fg; echo code$?\n");
  ASSERT_TRUE(shell.await_output("back2"));
  shell.write("it\n");
  ASSERT_TRUE(shell.await_output("gotit"));
  EXPECT_TRUE(shell.await_output("code0"));
}

TEST_F(Stdio, ClosingStdoutCancels) {
  EXPECT_THAT(sh("beoctl run -np 2 yes | head -1; echo ${PIPESTATUS[0]}"), Prints("y\n130\n"));
  EXPECT_EQ(json("beoctl show --json")["state"], "cancelled");
}

TEST_F(Stdio, OutputAlsoGoesToAFileAfterTheClientHasGone) {
  EXPECT_THAT(sh("beoctl run -np 1 -o out.%j seq 3; cat out.1"), Prints("1\n2\n3\n1\n2\n3\n"));
  ASSERT_THAT(sh("beoctl run -d -np 2 -o out ./count"), Succeeds());
  ASSERT_TRUE(log_shows(*this, 2, "line 5"));
  ASSERT_THAT(sh("touch stop; beoctl wait"), Succeeds());
  EXPECT_TRUE(counts_in_full(sh("cat out").out, 2));
  EXPECT_THAT(sh("beoctl wait $(beoctl run -d -np 1 -o out seq 3000000); wc -l <out"),
              Prints("3000000\n"));
  EXPECT_THAT(sh("beoctl wait $(beoctl run -d -np 1 -o /dev/full echo hi)"),
              Fails(125, HasSubstr("not complete (No space left")));
  EXPECT_THAT(sh("beoctl run -o nowhere/out true"),
              Fails(125, HasSubstr("cannot write nowhere/out")));
}

TEST_F(Stdio, AFileReachesRankZeroInFullAfterItsClientIsKilled) {
  Process run =
      start(std::string("seq 1000000 >list; exec beoctl run -np 1 sh -c 'read a; echo ready; ") +
            until_stop + "; wc -l' <list");
  ASSERT_TRUE(run.await_output("ready"));
  run.signal(SIGKILL);
  EXPECT_THAT(sh("touch stop; beoctl wait && beoctl logs"), Prints("ready\n999999\n"));
}

TEST_F(Stdio, AStalledReaderCannotKeepAFailedJobAlive) {
  const Process run = start(std::string("beoctl run -np 2 sh -c '[ $BEO_RANK = 0 ] && exec yes; ") +
                            until_stop + "; exit 3' | sleep 1000");
  ASSERT_TRUE(eventually([&] {
    return sh("test $(du -sk $BEO_STATE_DIR/controller/jobs | cut -f1) -gt 4000").code == 0;
  }));
  EXPECT_THAT(sh("touch stop; beoctl wait"), Exits(3));
}

TEST_F(Stdio, DownDoesNotCutOffAQueuedJobsPipe) {
  ASSERT_THAT(sh("beoctl run -d -w localhost -o /dev/null true"), Succeeds());
  Process silent_pipe = start("beoctl run -d -w localhost true");
  ASSERT_THAT(silent_pipe.wait(), Succeeds());
  EXPECT_THAT(sh("beoctl down"), Fails(1, HasSubstr("job 1 (true) is queued with")));
}

TEST_F(Logs, QuietJobsDoNotShrinkAnothersLog) {
  write("../.config/beo/beo.toml", "[logs]\njob_limit = \"10M\"\ntotal_limit = \"20M\"\n");
  ASSERT_THAT(sh("for i in $(seq 7); do beoctl run -d -np 1 sleep 1000; done"), Succeeds());
  ASSERT_THAT(sh("beoctl run -d -np 1 sh -c 'seq 1000000; sleep 1000'"), Prints("8\n"));
  ASSERT_TRUE(log_shows(*this, 8, "\n1000000\n"));
  EXPECT_THAT(sh("beoctl kill 8 >&2; beoctl wait 8; beoctl logs 8 | wc -l"), Prints("1000000\n"));
  EXPECT_THAT(sh("beoctl kill sleep"), Fails(1, HasSubstr("several jobs are named sleep")));
}

TEST_F(Logs, PicksRanksAndLastLines) {
  ASSERT_THAT(sh("beoctl run -J numbers -np 3 sh -c 'seq -f $BEO_RANK-%g 100000' >/dev/null"),
              Succeeds());
  EXPECT_THAT(sh("beoctl logs numbers --rank 1 --tail 2"), Prints("1-99999\n1-100000\n"));
  EXPECT_THAT(sh("beoctl logs --rank 0,2 | wc -l"), Prints("200000\n"));
  EXPECT_THAT(sh("beoctl logs --tail 70000 | wc -l"), Prints("70000\n"));
  EXPECT_THAT(sh("beoctl logs --tail 0"), Prints(""));
  EXPECT_THAT(
      sh("beoctl logs --rank 2 --tail 1 --timestamps -l"),
      Prints(::testing::MatchesRegex("20[0-9-]{8} [0-9:]{8}\\.[0-9]{3} \\[2\\] 2-100000\n")));
  EXPECT_THAT(sh("beoctl logs --rank 3"), Fails(2, HasSubstr("has 3 ranks")));
  EXPECT_THAT(sh("beoctl logs 9"), Fails(1, HasSubstr("no job 9")));
}

TEST_F(Logs, FoldsWhatRanksPrintedAlike) {
  ASSERT_THAT(sh("beoctl run -np 5 sh -c 'echo hello; echo $((BEO_RANK == 2)); echo hello'"),
              Succeeds());
  EXPECT_THAT(lines(sh("beoctl logs --fold").out),
              AllOf(UnorderedElementsAre("[0-4] hello", "[0-4] hello", "[0-1,3-4] 0", "[2] 1"),
                    ElementsAre("[0-4] hello", ::testing::_, ::testing::_, "[0-4] hello")));
}

TEST_F(Logs, FollowsToTheEnd) {
  ASSERT_THAT(sh("beoctl run -d -np 3 -ppn 1 ./count 9"), Succeeds());
  Process follower = start("beoctl logs -f");
  ASSERT_TRUE(follower.await_output("rank 2 line 5"));
  write("stop", "");
  const Result result = follower.wait();
  EXPECT_THAT(result, Succeeds());
  EXPECT_TRUE(counts_in_full(result.out, 3));
}

TEST_F(Logs, PastTheCapStartAndEndAreKeptAndTheGapIsMarked) {
  write("../.config/beo/beo.toml", "[logs]\njob_limit = \"1M\"\n");
  ASSERT_THAT(sh("beoctl wait $(beoctl run -d -np 1 seq 3000000)"), Succeeds());
  const Result log = sh("beoctl logs");
  EXPECT_THAT(log.out,
              AllOf(::testing::StartsWith("1\n2\n"), ::testing::EndsWith("\n2999999\n3000000\n")));
  EXPECT_THAT(lines(log.err), ElementsAre(HasSubstr("of output is missing here")));
  EXPECT_LE(std::stoi(sh("cat $BEO_STATE_DIR/controller/jobs/1/* | wc -c").out), (1 << 20) + 200);
}

TEST_F(Logs, APipeGetsEveryByteHoweverSmallTheCap) {
  write("../.config/beo/beo.toml", "[logs]\njob_limit = \"64K\"\n");
  Process run = start(std::string("beoctl run -np 1 seq 5000000 | { ") + until_stop +
                      "; cmp - <(seq 5000000); }");
  // The rank has to wait for the reader.
  ASSERT_TRUE(eventually([&] {
    return sh("test $(du -sk $BEO_STATE_DIR/controller/jobs | cut -f1) -gt 4000").code == 0;
  }));
  EXPECT_EQ(json("beoctl show --json")["state"], "running");
  write("stop", "");
  EXPECT_THAT(run.wait(), Succeeds());
  EXPECT_TRUE(eventually([&] {
    return sh("test $(cat $BEO_STATE_DIR/controller/jobs/1/* | wc -c) -lt 70000").code == 0;
  }));
}

TEST_F(Logs, TheOldestGoWhenAllTogetherAreTooLargeOrTooOld) {
  write("../.config/beo/beo.toml", "[logs]\njob_limit = \"1M\"\ntotal_limit = \"2M\"\n");
  ASSERT_THAT(sh("for i in 1 2 3; do beoctl run -np 1 seq 130000 >/dev/null; done"), Succeeds());
  EXPECT_TRUE(log_shows(*this, 1, "has been removed"));
  EXPECT_THAT(sh("beoctl logs 2 | wc -l"), Prints("130000\n"));
  write("../.config/beo/beo.toml", "[logs]\nmax_age = \"1s\"\n");
  ASSERT_THAT(sh("beoctl up"), Succeeds());
  EXPECT_TRUE(log_shows(*this, 3, "has been removed"));
  EXPECT_THAT(sh("ls $BEO_STATE_DIR/controller/jobs"), Prints(""));
  EXPECT_EQ(json("beoctl show --json 1")["state"], "succeeded");
}

}  // namespace
}  // namespace beo::testing
