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
  EXPECT_THAT(sh("beoctl kill 1"), Succeeds());
  EXPECT_EQ(slots_used(*this), 0);
  EXPECT_TRUE(send(SIGCONT, "beod write-output"));
}

TEST_F(StoredStdio, AnArraysOutputIsOnDiskOnceAndLosesNoLineToKilledControllers) {
  ASSERT_THAT(sh("beoctl run -d --array 1-300 -o out seq 20000"), Succeeds());
  for (int round = 1; round <= 5; ++round) {
    ASSERT_TRUE(eventually(
        [&] { return json("beoctl show --json 1")["tasks"]["succeeded"] >= round * 40; }));
    ASSERT_TRUE(send(SIGKILL, "beod controller"));
  }
  EXPECT_THAT(sh("beoctl wait && beoctl logs | tee all | wc -l && cmp all out"),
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
