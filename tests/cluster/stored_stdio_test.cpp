// Input is stored once and output is written once, and no client has to stay for either.
#include <csignal>

#include "tests/cluster/harness/clusters.h"

namespace beo::testing {
namespace {

constexpr const char* wait_for_stop = "until [ -e stop ]; do sleep 0.02; done";

class StoredStdio : public Local {
 protected:
  // To a process of this cluster.
  bool send(int signal, const std::string& command) {
    for (const ProcessEntry& process : processes()) {
      if (!process.command.starts_with(command)) continue;
      const auto is_gone = [&] {
        return std::ranges::count(processes(), process.pid, &ProcessEntry::pid) == 0;
      };
      return kill(process.pid, signal) == 0 && (signal != SIGKILL || eventually(is_gone));
    }
    return false;
  }
};

TEST_F(StoredStdio, EveryTaskAndAttemptReadsAllTheInput) {
  EXPECT_THAT(sh("seq 300000 >list; beoctl run --array 1-20%3 wc -l <list | uniq -c | xargs"),
              Prints("20 300000\n"));
  EXPECT_THAT(sh("seq 300000 | beoctl run -np 1 --restart 1 sh -c 'wc -l; [ $BEO_ATTEMPT = 2 ]'"),
              Prints("300000\n300000\n"));
  EXPECT_THAT(sh("ls $BEO_STATE_DIR/controller/inputs"), Prints(""));
}

TEST_F(StoredStdio, AQueuedJobKeepsItsInputAndItsFileThroughAStop) {
  ASSERT_THAT(
      sh("seq 3000000 >list; echo old >out; beoctl run -d -np 1 -w localhost -o out cksum <list; "
         "cksum <list >wanted; rm list; seq 3 | beoctl run -d -np 1 -w localhost -o piped cat"),
      Succeeds());
  EXPECT_TRUE(eventually([&] { return sh("beoctl down").code == 0; }));
  EXPECT_TRUE(eventually([&] { return processes().empty(); }));
  EXPECT_THAT(sh("cat out"), Prints("old\n"));
  EXPECT_THAT(sh("beoctl node resume localhost >&2; beoctl wait 1 && beoctl wait 2 && "
                 "cmp out wanted && cat piped"),
              Prints("1\n2\n3\n"));
}

TEST_F(StoredStdio, AnEndlessPipeTakesLittleOfTheDisk) {
  ASSERT_THAT(sh(std::string("(yes | beoctl run -d -np 1 sh -c 'head -c 100M | wc -c; ") +
                 wait_for_stop + "') >/dev/null 2>&1 &"),
              Succeeds());
  ASSERT_TRUE(log_shows(*this, 1, "104857600"));
  EXPECT_LT(std::stoi(sh("du -m $BEO_STATE_DIR/controller/inputs/1").out), 40);
  EXPECT_THAT(sh("touch stop; beoctl wait"), Succeeds());
}

TEST_F(StoredStdio, TheNextCommandReadsOnWhereTheJobStopped) {
  EXPECT_THAT(
      sh("seq 3 >list; { beoctl run -np 1 true; read a; beoctl run -np 1 cat; cat; } <list"),
      Prints("2\n3\n"));
  EXPECT_THAT(sh("seq 3 | { beoctl run -np 1 true; read a; beoctl run -np 1 cat; cat; }"),
              Prints("2\n3\n"));
}

TEST_F(StoredStdio, AJobThatEndsDoesNotTakeItsCallerBack) {
  EXPECT_THAT(
      sh(std::string("seq 3 >list; { beoctl run -np 1 sh -c 'touch up; ") + wait_for_stop +
         "' <&0 & until [ -e up ]; do sleep 0.02; done; read a; touch stop; wait; cat; } <list"),
      Prints("2\n3\n"));
}

TEST_F(StoredStdio, TheFileIsWholeThoughItsWriterAndTheControllerAreKilled) {
  write("halves",
        "#!/bin/sh\ni=0; until [ -e stop ]; do printf 'half '; sleep 0.07; i=$((i + 1)); echo $i; "
        "seq 20000; done\n");
  ASSERT_THAT(
      sh("beoctl run -d -np 3 -l -o out ./halves && beoctl run -d -np 1 --after 1 cp out seen"),
      Succeeds());
  for (int round = 0; round < 6; ++round) {
    const std::string size = sh("wc -c <out").out;
    ASSERT_TRUE(eventually([&] { return sh("beoctl jobs >&2; wc -c <out").out != size; }));
    ASSERT_TRUE(send(SIGKILL, round % 2 == 0 ? "beod write-output" : "beod controller"));
  }
  EXPECT_THAT(sh("touch stop; beoctl wait 2 && beoctl logs -l 1 | cmp - seen"), Succeeds());
}

TEST_F(StoredStdio, AJobWhoseFileHangsSaysSoAndCanBeKilled) {
  ASSERT_THAT(sh(std::string("beoctl run -d -np 1 -o out sh -c 'echo up; ") + wait_for_stop + "'"),
              Succeeds());
  ASSERT_TRUE(eventually([&] { return sh("cat out").out == "up\n"; }));
  ASSERT_TRUE(send(SIGSTOP, "beod write-output"));
  write("stop", "");
  EXPECT_TRUE(eventually(
      [&] { return json("beoctl show --json")["reason"] == "waiting to finish the file of -o"; }));
  EXPECT_THAT(sh("beoctl kill 1 && beoctl wait 1"), Fails(130, HasSubstr("was not whole")));
  EXPECT_EQ(slots_used(*this), 0);
  EXPECT_TRUE(send(SIGCONT, "beod write-output"));
}

TEST_F(StoredStdio, AFileThatCannotBeWrittenFailsItsJobAndNothingFollowsIt) {
  ASSERT_THAT(
      sh("mkdir gone && beoctl run -d -np 1 -w localhost -o gone/out echo hi && "
         "beoctl run -d -np 1 --after 1 true && rm -r gone && beoctl node resume localhost"),
      Succeeds());
  EXPECT_THAT(sh("beoctl wait 1"), Fails(125, HasSubstr("not complete (No such file")));
  EXPECT_THAT(sh("beoctl wait 2"), Fails(130, HasSubstr("which it was to follow, failed")));
}

TEST_F(StoredStdio, WhatOthersWriteUnderTheFilesNameStays) {
  EXPECT_THAT(sh("beoctl run -np 1 -o log sh -c 'echo a; until [ -s log ]; do sleep 0.02; done; "
                 "echo b >>log' >&2; cat log"),
              Prints("a\nb\n"));
  ASSERT_THAT(
      sh(std::string("beoctl run -d -np 1 -o out sh -c 'seq 300000; ") + wait_for_stop + "'"),
      Succeeds());
  ASSERT_TRUE(eventually([&] { return sh("tail -n1 out").out == "300000\n"; }));
  ASSERT_THAT(sh("mv out kept; echo precious >out"), Succeeds());
  ASSERT_TRUE(send(SIGKILL, "beod write-output"));
  EXPECT_THAT(sh("touch stop; beoctl wait"), Fails(125, HasSubstr("has taken its name")));
  EXPECT_THAT(sh("cat out"), Prints("precious\n"));
}

TEST_F(StoredStdio, WhatIsTypedIsNotStored) {
  const Process run = start("beoctl run -np 1 sh -c 'echo ready; read a; echo got $a; sleep 1000'");
  ASSERT_TRUE(log_shows(*this, 1, "ready"));
  Process attach = start_on_terminal("beoctl attach");
  ASSERT_TRUE(attach.await_output("ready"));
  attach.write("secret\n");
  ASSERT_TRUE(attach.await_output("got secret"));
  EXPECT_THAT(sh("ls $BEO_STATE_DIR/controller/inputs"), Prints(""));
}

TEST_F(StoredStdio, QueuedJobsShareOneLimitOnTheirInput) {
  write("../.config/beo/beo.toml", "[logs]\njob_limit = \"10M\"\ntotal_limit = \"20M\"\n");
  ASSERT_THAT(sh("head -c 8M /dev/urandom >in; for i in $(seq 8); do "
                 "beoctl run -d -np 1 -w localhost cmp - in <in; done"),
              Succeeds());
  EXPECT_LT(std::stoi(sh("du -sm $BEO_STATE_DIR/controller/inputs").out), 40);
  EXPECT_THAT(
      sh("beoctl node resume localhost && for i in $(seq 8); do beoctl wait $i || exit; done"),
      Succeeds());
}

TEST_F(StoredStdio, AnArrayWithAFileKeepsToTheCapsOnceThatIsWritten) {
  write("../.config/beo/beo.toml", "[logs]\njob_limit = \"64K\"\n");
  EXPECT_THAT(sh("beoctl wait $(beoctl run -d --array 1-30 -o out seq 300000) && wc -l <out"),
              Prints("9000000\n"));
  EXPECT_TRUE(
      eventually([&] { return std::stoi(sh("du -sk $BEO_STATE_DIR/controller/jobs").out) < 400; }));
}

TEST_F(StoredStdio, AnArraysOutputIsOnDiskOnceAndLosesNoLineToKilledControllers) {
  ASSERT_THAT(sh("beoctl run -d --array 1-300 -o out sh -c 'seq 20000; "
                 "until [ $BEO_ARRAY_INDEX != 300 -o -e stop ]; do sleep 0.02; done'"),
              Succeeds());
  for (int round = 1; round <= 5; ++round) {
    ASSERT_TRUE(eventually(
        [&] { return json("beoctl show --json 1")["tasks"]["succeeded"] >= round * 40; }));
    ASSERT_TRUE(send(SIGKILL, "beod controller"));
  }
  EXPECT_THAT(sh("touch stop; beoctl wait && beoctl logs | tee all | wc -l && cmp all out"),
              Prints("6000000\n"));
  EXPECT_THAT(sh("beoctl logs -l --tail 1 | cut -d' ' -f2"), Prints("20000\n"));
  const double printed = std::stod(sh("wc -c <all").out);
  EXPECT_LT(std::stod(sh("cat $BEO_STATE_DIR/controller/jobs/*/* | wc -c").out), 1.05 * printed);
}

TEST_F(StoredStdio, APipeGetsAllOfAnArrayHoweverSmallTheCaps) {
  write("../.config/beo/beo.toml", "[logs]\njob_limit = \"64K\"\ntotal_limit = \"64K\"\n");
  Process run =
      start(std::string("beoctl run --array 1-40 seq 100000 | { ") + wait_for_stop + "; wc -l; }");
  ASSERT_TRUE(eventually([&] {
    return sh("test $(du -sk $BEO_STATE_DIR/controller/jobs | cut -f1) -gt 4000").code == 0;
  }));
  write("stop", "");
  EXPECT_THAT(run.wait(), Prints("4000000\n"));
}

}  // namespace
}  // namespace beo::testing
