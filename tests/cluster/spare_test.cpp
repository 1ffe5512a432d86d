// Each agent keeps one step started ahead of need.
#include <csignal>

#include "tests/cluster/harness/clusters.h"

namespace beo::testing {
namespace {

class Spare : public Local {
 protected:
  std::vector<ProcessEntry> spares() {
    std::vector<ProcessEntry> found = processes();
    std::erase_if(found, [](const auto& it) { return !it.command.starts_with("beo-step spare"); });
    return found;
  }
};

TEST_F(Spare, NoTwoJobsShareAStepOrAPort) {
  EXPECT_THAT(sh("beoctl run --array 1-40 -w local1 sh -c 'echo $PPID; echo port $MASTER_PORT' | "
                 "sort -u | wc -l"),
              Prints("80\n"));
  EXPECT_TRUE(eventually([&] { return spares().size() == 4; }));
}

TEST_F(Spare, KillingItOrItsKeeperCostsNoJob) {
  for (const char* victim : {"beo-step spare", "beo-step keeper", "beo-step"}) {
    ASSERT_TRUE(eventually([&] { return spares().size() == 4; }));
    std::vector<ProcessEntry> killed = processes();
    std::erase_if(killed, [&](const auto& it) { return !it.command.starts_with(victim); });
    for (const ProcessEntry& process : killed) kill(process.pid, SIGKILL);
    ASSERT_TRUE(eventually([&] {
      const auto alive = processes();
      return std::ranges::find_first_of(alive, killed, {}, &ProcessEntry::pid,
                                        &ProcessEntry::pid) == alive.end();
    }));
    EXPECT_THAT(sh("beoctl run -np 12 ./ring && beoctl exec true && beoctl exec true"), Succeeds());
  }
}

TEST_F(Spare, ExecSaysWhatIsWrongWithItsDirectory) {
  EXPECT_THAT(sh("beoctl exec -w local1 -D /etc/passwd true"),
              Fails(125, HasSubstr("Not a directory")));
}

}  // namespace
}  // namespace beo::testing
