// Random jobs under random faults. BEO_SOAK_SEED and BEO_SOAK_ROUNDS choose the run.
#include <random>

#include "lib/base/os/process.h"
#include "tests/cluster/harness/clusters.h"

namespace beo::testing {
namespace {

struct Kind {
  const char* command;
  int code;   // if nothing disturbs it
  int lines;  // of each rank, then
};

// The dot keeps a line that a kill cut short from equalling an earlier one.
constexpr Kind kinds[] = {
    {"./ring", 0, 1},
    {"sh -c 'for i in $(seq 40); do echo $BEO_RANK $i; sleep 0.05; done'", 0, 40},
    {"--no-mpi sh -c 'sleep 0.3 & seq -f \"$BEO_RANK %g.\" 50000'", 0, 50000},
    {"./fail exit 0", 4, -1},
    {"-t 2s sleep 1000", 124, -1},
};

class Soak : public Hosts {
 protected:
  int pick(int count) { return std::uniform_int_distribution(0, count - 1)(random_); }
  std::string any_node() { return "node" + std::to_string(1 + pick(3)); }

  void submit() {
    const Kind& kind = kinds[pick(std::size(kinds))];
    const std::string ranks = std::to_string(2 + pick(5));
    const Result result =
        sh("beoctl run -d -np " + ranks + (pick(2) == 0 ? " -N 2 " : " ") + kind.command);
    ASSERT_THAT(result, Succeeds());
    ASSERT_TRUE(jobs_.emplace(std::stoi(result.out), &kind).second) << "an id was given twice";
  }

  // The first six cases must change no job's result.
  void disturb(bool may_do_harm) {
    const std::string node = any_node();
    switch (pick(may_do_harm ? 12 : 6)) {
      case 0:
      case 1:
        kill_on("head", "beod controller");
        break;
      case 2:
      case 3:
        kill_on(pick(4) == 0 ? "head" : node, "beod agent");
        break;
      case 4:
        unplug(node);
        EXPECT_TRUE(node_becomes(*this, node, "down"));
        plug(node);
        break;
      case 6:
        kill_on(node, "beo-step");
        break;
      case 7:
        EXPECT_THAT(sh("beoctl kill " + std::to_string(jobs_.rbegin()->first)), Succeeds());
        break;
      case 8: {
        const std::string host = pick(4) == 0 ? "head" : node;
        power_off(host);
        power_on(host);
        break;
      }
      default:  // let the queue move
        sh("beoctl wait " + std::to_string(jobs_.rbegin()->first));
    }
  }

  // Whatever happened, a job either did what it should, in full, or says that it was ended.
  void check(int id, const Kind& kind, bool may_be_harmed) {
    const Result result = sh("beoctl wait " + std::to_string(id), 120s);
    const bool was_ended = result.code == 125 || result.code == 130;
    ASSERT_TRUE(result.code == kind.code || (may_be_harmed && was_ended))
        << "job " << id << ": " << result;
    disturbed_ += was_ended ? 1 : 0;
    const auto job = json("beoctl show --json " + std::to_string(id));
    EXPECT_EQ(job["exit_code"], result.code);
    const auto log = lines(sh("beoctl logs " + std::to_string(id)).out);
    if (kind.lines < 0) return;
    EXPECT_EQ(std::set<std::string>(log.begin(), log.end()).size(), log.size())
        << "job " << id << " repeats a line";
    if (result.code == 0) EXPECT_EQ(log.size(), kind.lines * job["ranks"].size()) << "job " << id;
  }

  unsigned seed_ = std::stoul(variable("BEO_SOAK_SEED").value_or("1"));
  std::mt19937 random_{seed_};
  std::map<int, const Kind*> jobs_;
  int disturbed_ = 0;
};

TEST_F(Soak, EveryJobEndsOnceAndNothingIsLeft) {
  SCOPED_TRACE("seed " + std::to_string(seed_));
  configure("60s");
  const int rounds = std::stoi(variable("BEO_SOAK_ROUNDS").value_or("20"));
  for (const bool may_do_harm : {false, true}) {
    const int checked = static_cast<int>(jobs_.size());
    for (int round = 0; round < rounds / 2; ++round) {
      for (int count = 1 + pick(2); count > 0; --count) ASSERT_NO_FATAL_FAILURE(submit());
      disturb(may_do_harm);
    }
    for (const auto& [id, kind] : jobs_) {
      if (id > checked) check(id, *kind, may_do_harm);
    }
  }
  for (const char* node : {"node1", "node2", "node3"}) ASSERT_TRUE(node_becomes(*this, node, "up"));
  EXPECT_TRUE(nothing_remains());

  const auto history = json("beoctl jobs -a --json");
  EXPECT_EQ(history.size(), jobs_.size());
  kill_on("head", "beod controller");
  EXPECT_EQ(json("beoctl jobs -a --json"), history);
  std::cout << jobs_.size() << " jobs, of which " << disturbed_ << " were cancelled or lost\n";
}

}  // namespace
}  // namespace beo::testing
