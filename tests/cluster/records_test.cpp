// The controller's records: their backup, their deletion, and who may start a controller for them.
#include "tests/cluster/harness/clusters.h"

namespace beo::testing {
namespace {

class Records : public Local {
 protected:
  void kill_controller_and(const std::string& command) {
    const std::string pid = json("beoctl status --json")["pid"].dump();
    ASSERT_THAT(sh("kill -9 " + pid), Succeeds());
    ASSERT_TRUE(eventually(
        [&] { return std::ranges::count(processes(), std::stoi(pid), &ProcessEntry::pid) == 0; }));
    ASSERT_THAT(sh("cd $BEO_STATE_DIR/controller && " + command), Succeeds());
  }
  bool backup_becomes_current() {
    return eventually(
        [&] { return sh("test -e $BEO_STATE_DIR/controller/backup-is-old").code == 1; });
  }
};

TEST_F(Records, ADatabaseThatIsGoneOrDamagedIsRestored) {
  ASSERT_THAT(sh("beoctl run -np 1 echo first && beoctl run -d -np 1 -w localhost echo queued"),
              Succeeds());
  for (const std::string harm : {"rm beo.db", "rm -f beo.db-wal; echo nonsense >beo.db",
                                 "sqlite3 beo.db .tables; yes | dd of=beo.db bs=4096 seek=2 "
                                 "count=9 conv=notrunc iflag=fullblock"}) {
    SCOPED_TRACE(harm);
    ASSERT_TRUE(backup_becomes_current());
    ASSERT_NO_FATAL_FAILURE(kill_controller_and(harm));
    EXPECT_THAT(sh("beoctl logs 1"),
                AllOf(Prints("first\n"), Fails(0, HasSubstr("nothing is lost"))));
    EXPECT_THAT(json("beoctl nodes --json"), SizeIs(4));
  }
  EXPECT_THAT(sh("beoctl node resume localhost >&2; beoctl wait 2 && beoctl logs 2"),
              Prints("queued\n"));
}

TEST_F(Records, AnOldBackupRunsNothingTwiceAndGivesNoIdTwice) {
  ASSERT_THAT(sh("beoctl run -d -np 1 -w localhost sh -c 'echo ran >>runs'"), Succeeds());
  ASSERT_TRUE(backup_becomes_current());
  ASSERT_THAT(
      sh("cp $BEO_STATE_DIR/controller/beo.db.backup old && beoctl node resume localhost && "
         "beoctl wait 1 && beoctl run -np 1 echo second && beoctl run -np 1 true"),
      Succeeds());
  ASSERT_NO_FATAL_FAILURE(
      kill_controller_and("rm beo.db*; cp ~/work/old beo.db.backup; touch backup-is-old"));
  EXPECT_THAT(sh("beoctl wait 1"), Fails(130, HasSubstr("it may have run")));
  EXPECT_THAT(sh("beoctl logs 2; beoctl run -d -np 1 true; cat runs"), Prints("second\n4\nran\n"));
  EXPECT_THAT(sh("beoctl wait 3"), Fails(125, HasSubstr("its record was lost")));
}

TEST_F(Records, WithNoBackupTheWayOutWorksAsTyped) {
  ASSERT_THAT(sh("beoctl run -np 1 echo first && beoctl down && cd $BEO_STATE_DIR/controller && "
                 "rm beo.db* && yes | head -c 9000 >beo.db"),
              Succeeds());
  const Result refusal = sh("beoctl up");
  ASSERT_THAT(refusal, Fails(1, HasSubstr("beo.db is damaged")));
  ASSERT_THAT(sh(refusal.err.substr(refusal.err.find("mkdir"))), Succeeds());
  EXPECT_THAT(sh("beoctl run -np 1 echo new; beoctl logs 1; beoctl logs 2"),
              Prints("new\nfirst\nnew\n"));
}

TEST_F(Records, ADamagedWriteAheadLogTakesNoJobBack) {
  ASSERT_THAT(sh("beoctl run -d -np 1 -w localhost sh -c 'echo ran >>runs' && "
                 "wc -c <$BEO_STATE_DIR/controller/beo.db-wal >size && beoctl node resume "
                 "localhost && beoctl wait"),
              Succeeds());
  ASSERT_TRUE(backup_becomes_current());
  ASSERT_NO_FATAL_FAILURE(kill_controller_and(
      "echo damage | dd of=beo.db-wal bs=1 seek=$(($(cat ~/work/size) + 100)) conv=notrunc"));
  EXPECT_THAT(sh("beoctl wait 1 && cat runs"),
              AllOf(Prints("ran\n"), Fails(0, HasSubstr("is restored"))));
}

TEST_F(Records, ALargeDatabaseIsRestoredToo) {
  ASSERT_THAT(sh("beoctl run -np 1 echo first && beoctl down && cd $BEO_STATE_DIR/controller && "
                 "page=$(sqlite3 beo.db \"CREATE TABLE padding AS SELECT zeroblob(10000000); "
                 "SELECT rootpage FROM sqlite_master WHERE name = 'nodes'\") && "
                 "echo damage | dd of=beo.db bs=4096 seek=$((page - 1)) conv=notrunc"),
              Succeeds());
  EXPECT_THAT(sh("beoctl logs 1"), AllOf(Prints("first\n"), Fails(0, HasSubstr("is restored"))));
}

TEST_F(Records, CleanDeletesWhatHasEndedAndNothingThatIsNeeded) {
  ASSERT_THAT(
      sh("beoctl run -np 1 echo a && beoctl run --array 1-3 echo b && beoctl run -np 1 echo c && "
         "beoctl run -d -np 1 -w localhost --after 3 true"),
      Succeeds());
  EXPECT_THAT(sh("beoctl clean"), Exits(2));
  EXPECT_THAT(sh("beoctl clean 1 4"), Fails(1, HasSubstr("job 4 has not ended")));
  EXPECT_THAT(sh("beoctl clean --older-than 1h"), Prints(HasSubstr("of 0 jobs")));
  EXPECT_THAT(sh("beoctl clean --dry-run 1 2 >&2 && beoctl logs 1 && beoctl logs 2.3"),
              Prints("a\nb\n"));
  EXPECT_THAT(sh("beoctl clean --logs-only 1 && beoctl wait 1 && beoctl logs 1"),
              Fails(1, HasSubstr("removed")));
  EXPECT_THAT(sh("beoctl clean --all"), Fails(1, HasSubstr("job 3 is kept")));
  EXPECT_THAT(json("beoctl jobs -a --json"), SizeIs(2));
  EXPECT_THAT(sh("ls $BEO_STATE_DIR/controller/jobs"), Prints("3\n"));
  EXPECT_THAT(sh("beoctl kill 4; beoctl clean --all >&2; beoctl run -d -np 1 true"), Prints("5\n"));
}

TEST_F(Records, ReadingLeavesAStoppedClusterStopped) {
  ASSERT_THAT(sh("beoctl run -np 1 echo first && beoctl down"), Succeeds());
  EXPECT_THAT(sh("for i in $(seq 20); do beoctl logs 1 & beoctl wait 1; done | uniq -c | xargs"),
              Prints("20 first\n"));
  EXPECT_THAT(sh("beoctl jobs -a && beoctl show 1 && beoctl topo && beoctl nodes"),
              Prints(HasSubstr("is stopped")));
  EXPECT_TRUE(eventually([&] { return processes().empty(); }));
  EXPECT_EQ(json("beoctl status --json")["running"], false);
  EXPECT_THAT(sh("beoctl jobs & beoctl run -np 1 echo woken; wait"), Prints("woken\n"));
}

using NoCluster = Practice;

TEST_F(NoCluster, ReadingFoundsNone) {
  for (const std::string command :
       {"status", "nodes", "logs", "show", "wait", "attach", "topo", "metrics", "top --once",
        "machinefile", "run --dry-run true", "clean --all"}) {
    const Result result = sh("beoctl " + command);
    EXPECT_THAT(result.out + result.err, HasSubstr("there is no cluster yet")) << command;
  }
  EXPECT_THAT(sh("beoctl jobs --json"), Prints("[]\n"));
  EXPECT_THAT(sh("test -e $BEO_STATE_DIR/controller"), Exits(1));
}

using Notify = Hosts;

TEST_F(Notify, WhatItsControllerDidNotStartRunsOnce) {
  const std::string pid = json("beoctl status --json")["pid"].dump();
  ASSERT_THAT(sh("prlimit --pid " + pid +
                 " --nproc=1 && beoctl run -np 1 --notify 'echo $BEO_JOB_STATE >>told' true"),
              Succeeds());
  ASSERT_THAT(sh("kill -9 " + pid + " && test ! -e told"), Succeeds());
  EXPECT_TRUE(eventually([&] { return sh("beoctl jobs; cat told").out == "succeeded\n"; }));
  EXPECT_THAT(sh("ls /var/tmp/beo-*/controller/notify"), Prints(""));
}

using TwoUsers = Hosts;

TEST_F(TwoUsers, AStoppedClusterFindsItsPortFree) {
  ASSERT_THAT(sh("beoctl down"), Succeeds());
  EXPECT_THAT(guest_on("head", "beoctl up --json | grep '\"port\"'"), Prints(HasSubstr("7478")));
  EXPECT_THAT(sh("beoctl run -np 3 -ppn 1 true"), Succeeds());
}

}  // namespace
}  // namespace beo::testing
