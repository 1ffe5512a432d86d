// Steps serve one job after another, and no job notices.
#include "tests/cluster/harness/clusters.h"

namespace beo::testing {
namespace {

class Spare : public Local {
 protected:
  // The step is the rank's parent. What the rank leaves must be gone before the next job.
  std::string step_of() {
    const Result result =
        sh("beoctl run --no-mpi -w local1 sh -c 'echo $PPID; setsid sleep 1000 >/dev/null 2>&1 &'");
    std::string pid = lines(result.out).at(0);
    EXPECT_TRUE(eventually([&] { return job_processes().empty(); }));
    return pid;
  }

  bool is_alive(const std::string& pid) {
    return std::ranges::any_of(processes(),
                               [&](const ProcessEntry& it) { return it.pid == std::stoi(pid); });
  }
};

TEST_F(Spare, TheNextJobGetsTheSameStepAndNothingOfTheLastJob) {
  write("look", "#!/bin/sh\nls /proc/self/fd; umask; ulimit -Sn; echo \"${SECRET-}\"; pwd; cat\n");
  const std::string look = "beoctl run --no-mpi -w local1 ./look";
  const Result first = sh(look);
  ASSERT_THAT(first, Succeeds());
  EXPECT_TRUE(eventually([&] {
    const std::string step = step_of();
    EXPECT_THAT(sh("umask 077; ulimit -Sn 99; echo unread | "
                   "SECRET=1 beoctl run -np 2 -w local1 -D / false"),
                Exits(1));
    return step_of() == step;
  }));
  EXPECT_THAT(sh(look), Prints(first.out));
}

TEST_F(Spare, KillingOneCostsNoJob) {
  for (const char* signal : {"KILL", "TERM"}) {
    const std::string step = step_of();
    sh(std::string("kill -") + signal + " " + step);
    ASSERT_TRUE(eventually([&] { return !is_alive(step); }));
    EXPECT_THAT(sh("beoctl run -np 2 -w local1 ./ring"), Succeeds());
  }
}

TEST_F(Spare, AfterABurstEachNodeKeepsOne) {
  ASSERT_THAT(sh("beoctl run --array 1-60 true"), Succeeds());
  const auto spares = [&] {
    return std::ranges::count_if(processes(), [](const ProcessEntry& it) {
      return it.command.starts_with("beo-step spare");
    });
  };
  EXPECT_TRUE(eventually([&] { return spares() >= 3 && spares() <= 4; })) << spares();
}

TEST_F(Spare, OneThatWasRenicedServesNoOtherJob) {
  const Result usual = sh("beoctl run --no-mpi -w local1 nice");
  ASSERT_THAT(sh("beoctl run --no-mpi -w local1 sh -c 'renice -n 19 -p $PPID'"), Succeeds());
  ASSERT_TRUE(eventually([&] { return job_processes().empty(); }));
  EXPECT_THAT(sh("beoctl run --no-mpi -w local1 nice"), Prints(usual.out));
}

TEST_F(Spare, TasksThatShareOneDoNotShareAPort) {
  EXPECT_THAT(sh("beoctl run --array 1-40 -w local1 printenv MASTER_PORT | sort -u | wc -l"),
              Prints("40\n"));
}

TEST_F(Spare, ExecSaysWhatIsWrongWithItsDirectory) {
  EXPECT_THAT(sh("beoctl exec -w local1 -D /etc/passwd true"),
              Fails(125, HasSubstr("Not a directory")));
}

}  // namespace
}  // namespace beo::testing
