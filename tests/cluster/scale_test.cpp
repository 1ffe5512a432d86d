// What keeps large jobs and long queues cheap must not change their results.
#include "tests/cluster/harness/clusters.h"

namespace beo::testing {
namespace {

using Scale = Local;

TEST_F(Scale, AQueueDeeperThanTheBackfillRunsInOrder) {
  write("gate", "#!/bin/sh\nuntil [ -e open ]; do sleep 0.05; done\n");
  ASSERT_THAT(sh("beoctl run -d --no-mpi -np 12 ./gate && for i in {2..230}; do "
                 "beoctl run -d --no-mpi -np 12 sh -c '[ $BEO_RANK != 0 ] || "
                 "echo $BEO_JOB_ID >>order' || exit; done"),
              Succeeds());
  const auto jobs = json("beoctl jobs --json");
  ASSERT_THAT(jobs, SizeIs(230));
  EXPECT_THAT(jobs[2]["reason"].get<std::string>(), HasSubstr("behind job 2"));
  EXPECT_THAT(jobs[220]["reason"].get<std::string>(), HasSubstr("behind 200 jobs or more"));
  EXPECT_THAT(sh("touch open; beoctl wait 230 && seq 2 230 | cmp - order"), Succeeds());
  EXPECT_THAT(sh("beoctl jobs --json"), Prints("[]\n"));
}

TEST_F(Scale, OnlyRanksThatShareCoresYieldThem) {
  const std::string show = " sh -c 'echo $LD_PRELOAD'";
  EXPECT_THAT(sh("beoctl run -np 2" + show), Prints(HasSubstr("libbeo-yield.so")));
  for (const char* command : {"BEO_YIELD=0 beoctl run -np 2", "beoctl run -np 2 --no-mpi",
                              "beoctl run -np 2 --bind none", "beoctl run -np 1"})
    EXPECT_THAT(sh(command + show), Prints(Not(HasSubstr("libbeo-yield.so")))) << command;
}

TEST_F(Scale, TheCallersChoiceOfHwlocPluginsIsKept) {
  const std::string run = "beoctl run -np 1 printenv HWLOC_PLUGINS_BLACKLIST";
  EXPECT_THAT(sh(run), Prints(HasSubstr("hwloc_gl")));
  EXPECT_THAT(sh("HWLOC_PLUGINS_BLACKLIST= " + run), Prints("\n"));
}

TEST_F(Scale, ATopologySurvivesChangesToItsNodeAndARestart) {
  const Result before = sh("beoctl topo local1 --xml");
  ASSERT_THAT(before, Prints(HasSubstr("<topology")));
  ASSERT_THAT(sh("beoctl node drain local1"), Succeeds());
  EXPECT_THAT(sh("beoctl topo local1 --xml"), Prints(before.out));
  ASSERT_THAT(sh("beoctl down && beoctl up"), Succeeds());
  EXPECT_THAT(sh("beoctl topo local1 --xml"), Prints(HasSubstr("type=\"Core\"")));
  EXPECT_THAT(sh("beoctl topo local1"), Prints(HasSubstr("Core")));
}

using ManyNodes = Practice;

TEST_F(ManyNodes, OfAlternatingSizeKeepTheirOrderUnlessHydraWouldCrash) {
  ASSERT_THAT(sh("beoctl up --local 128 --slots 2 && for i in {1..128}; do echo local$i:$((1 + i % "
                 "2)); done >hosts",
                 120s),
              Succeeds());
  EXPECT_THAT(sh("beoctl run -f hosts sh -c 'echo $PMI_RANK $BEO_NODE' | sort -n | cut -d' ' -f2 | "
                 "uniq -c | awk '{ print $2 \":\" $1 }' | diff - hosts"),
              Succeeds());
  write("batch", "#!/bin/sh\nmpirun.mpich true\n");
  for (const char* job : {"--mpi /usr/bin/mpirun.mpich true", "--script ./batch"})
    EXPECT_THAT(sh(std::string("beoctl run -f hosts ") + job),
                Fails(0, HasSubstr("were put together")));
}

using FewDescriptors = Practice;

TEST_F(FewDescriptors, AJobThatMpirunCouldNotStartIsRefusedWithTheReason) {
  ASSERT_THAT(sh("ulimit -n 100; beoctl up --local 20 --slots 1"), Succeeds());
  const std::string with_mpirun = "ulimit -n 100; beoctl run --mpi /usr/bin/mpirun.mpich ";
  EXPECT_THAT(sh(with_mpirun + "-w 'local[1-20]' true"),
              Fails(125, HasSubstr("mpirun needs 112 open files for 20 nodes")));
  EXPECT_THAT(sh(with_mpirun + "-w 'local[1-17]' true"), Succeeds());
  EXPECT_THAT(sh("ulimit -n 100; beoctl run -w 'local[1-20]' true"), Succeeds());
}

}  // namespace
}  // namespace beo::testing
