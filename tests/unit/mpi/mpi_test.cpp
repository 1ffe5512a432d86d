#include <gmock/gmock.h>

#include <csignal>

#include "lib/mpi/blame.h"
#include "lib/mpi/rank_environment.h"
#include "tests/unit/scratch.h"

namespace beo {
namespace {

struct End {
  int at_ms = 0;
  wire::MpiPhase phase = wire::INITIALIZED;
  int code = 0;
  int signal = 0;
  bool victim = false;
  bool by_library = false;
  std::string words;
};

// The rank that is blamed, counting in the order given; -1 for none.
int blamed(const std::vector<End>& ends) {
  std::vector<TimedExit> exits;
  for (const End& end : ends) {
    TimedExit& timed = exits.emplace_back(TimedExit{{}, Time(Millis(end.at_ms))});
    timed.exit.set_rank(exits.size() - 1);
    timed.exit.set_phase(end.phase);
    timed.exit.set_exit_code(end.code);
    timed.exit.set_signal(end.signal);
    timed.exit.set_victim(end.victim);
    timed.exit.set_by_library(end.by_library);
    timed.exit.set_last_lines(end.words);
  }
  const wire::RankExit* const exit = first_failure(exits);
  return exit == nullptr ? -1 : static_cast<int>(exit->rank());
}

TEST(Blame, CloseTogetherTheKindOfFailureDecides) {
  EXPECT_EQ(
      blamed(
          {{0}, {1, wire::INITIALIZED, 3}, {2, wire::ABORTED, 1}, {.at_ms = 3, .signal = SIGSEGV}}),
      3);
  EXPECT_EQ(blamed({{0}, {1, wire::INITIALIZED, 3}, {2, wire::ABORTED, 1}}), 2);
  EXPECT_EQ(blamed({{0}, {.at_ms = 2, .code = 3}, {.at_ms = 1, .code = 4}}), 2);
}

TEST(Blame, FarApartTimeDecides) {
  EXPECT_EQ(blamed({{.at_ms = 5000, .signal = SIGSEGV}, {0, wire::FINALIZED, 1}}), 1);
}

TEST(Blame, SparesVictimsAndRanksThatLostAPeer) {
  EXPECT_EQ(blamed({{.signal = SIGTERM, .victim = true}, {0, wire::FINALIZED}}), -1);
  EXPECT_EQ(blamed({{.signal = SIGABRT, .by_library = true}, {5}}), 1);
  EXPECT_EQ(blamed({{.phase = wire::ABORTED, .code = 15, .by_library = true}, {5}}), 1);
}

TEST(Blame, WhatARankHasPrintedCountsForNothing) {
  EXPECT_EQ(blamed({{.phase = wire::ABORTED, .code = 7, .words = "Connection refused"},
                    {.at_ms = 1, .code = 1}}),
            0);
}

TEST(RankEnvironment, KeepsActiveRdmaPortsUsableAndTheUsersPreloadFirst) {
  const beo::testing::Scratch sys;
  sys.write("class/infiniband/mlx5_0/ports/1/state", "4: ACTIVE\n");
  sys.write("class/infiniband/mlx5_0/ports/2/state", "1: DOWN\n");
  wire::StepSpec spec;
  spec.set_finalize_cure(true);
  spec.mutable_place()->add_ranks();
  spec.mutable_job()->set_mpi("any");
  spec.mutable_job()->mutable_command()->add_environment("LD_PRELOAD=mine.so");
  const NodeFacts node{{"eth1", "10.0.0.2"}, active_rdma_ports(sys.path()), "cure.so"};
  const Environment for_pmi(std::vector<std::string>{"PMI_RANK=0"});
  const Environment environment = rank_environment({}, spec, 0, node, for_pmi);
  EXPECT_EQ(environment.get("UCX_NET_DEVICES"), "mlx5_0:1,eth1");
  EXPECT_EQ(environment.get("MPIR_CVAR_CH3_INTERFACE_HOSTNAME"), "10.0.0.2");
  EXPECT_EQ(environment.get("PMI_RANK"), "0");
  EXPECT_EQ(environment.get("LD_PRELOAD"), "mine.so:cure.so");
}

}  // namespace
}  // namespace beo
