// PMI-1 as ranks speak it, against the servers of a job's nodes and the hub between them.
#include <gmock/gmock.h>

#include <deque>

#include "lib/pmi/hub.h"
#include "lib/pmi/limits.h"
#include "lib/pmi/pmi1_server.h"
#include "lib/pmi/world.h"
#include "tests/unit/scratch.h"

namespace beo::pmi {
namespace {

using beo::testing::error_of;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr const char* init = "cmd=init pmi_version=1 pmi_subversion=1\n";

World world_on(const std::vector<int>& node_of_rank) {
  wire::Placement placement;
  for (size_t rank = 0; rank < node_of_rank.size(); ++rank) {
    while (placement.nodes_size() <= node_of_rank[rank]) placement.add_nodes();
    placement.mutable_nodes(node_of_rank[rank])->add_ranks()->set_rank(rank);
  }
  return World(describe_world(placement, 0, 0, node_of_rank.size()));
}

// Ranks 0 and 1 are on one node, and rank 2 on another.
class Pmi1 : public ::testing::Test, public Pmi1Server::Host {
 protected:
  Pmi1() {
    for (uint32_t node = 0; node < 2; ++node) {
      exchanges_.emplace_back(
          node, 2,
          [this, node](const wire::PmiMessage& message) {
            if (message.request().has_spawn()) spawns_.push_back(message.request().spawn());
            hub_.take(node, message);
          },
          [this](const wire::PmiRequest& request, OnAnswer on_answer) {
            names_.serve(request, std::move(on_answer), {});
          });
      servers_.emplace_back("job", exchanges_.back(), *this);
    }
  }

  // Returns the answers that the rank has been given since it last looked.
  std::string say(uint32_t rank, const std::string& bytes) {
    readers_[rank].feed(bytes);
    while (const auto command = readers_[rank].next())
      servers_[world_.node_of(rank)].serve(world_, rank, *command);
    return std::exchange(replies_[rank], "");
  }

  void start_programs() {
    for (const uint32_t rank : {0, 1, 2}) ASSERT_THAT(say(rank, init), EndsWith("rc=0\n"));
  }

  std::string refusal_of(const std::string& bytes) {
    readers_[0] = {};
    return error_of([&] { say(0, bytes); });
  }

  void reply(uint32_t rank, const std::string& line) override { replies_[rank] += line + "\n"; }
  uint32_t on_init(uint32_t rank) override { return ++programs_[rank]; }
  void on_finalize(uint32_t /*rank*/) override {}
  void on_abort(uint32_t /*rank*/, int code, bool by_library) override {
    aborts_.emplace_back(code, by_library);
  }

  const World world_ = world_on({0, 0, 1});
  NameService names_;
  std::deque<Exchange> exchanges_;
  std::deque<Pmi1Server> servers_;
  Hub hub_{2, [this](uint32_t node, const auto& message) { exchanges_[node].take(message); }};
  std::map<uint32_t, Pmi1Reader> readers_;
  std::map<uint32_t, std::string> replies_;
  std::map<uint32_t, uint32_t> programs_;
  std::vector<std::pair<int, bool>> aborts_;
  std::vector<wire::Spawn> spawns_;
};

TEST_F(Pmi1, ABarrierWaitsForEveryRankAndBringsTheirValues) {
  start_programs();
  say(2, "cmd=put kvsname=x key=card value=a b=c\n");
  EXPECT_THAT(say(0, "cmd=get kvsname=x key=card\n"), HasSubstr("rc=-1"));
  EXPECT_EQ(say(0, "cmd=barrier_in\n"), "");
  EXPECT_EQ(say(2, "cmd=barrier_in\n"), "");
  EXPECT_EQ(say(1, "cmd=barrier_in\n"), "cmd=barrier_out\n");
  EXPECT_EQ(say(0, "cmd=get kvsname=x key=card\n"),
            "cmd=barrier_out\ncmd=get_result rc=0 msg=success value=a b=c\n");
  EXPECT_EQ(say(2, ""), "cmd=barrier_out\n");
}

TEST_F(Pmi1, AGroupsBarrierWaitsOnlyForItsMembers) {
  start_programs();
  EXPECT_EQ(say(0, "cmd=barrier_in group=0,2:t\n"), "");
  EXPECT_EQ(say(2, "cmd=barrier_in group=0,2:t\n"), "cmd=barrier_out group=0,2:t\n");
  EXPECT_EQ(say(2, "cmd=barrier_in group=NODE:t\n"), "cmd=barrier_out group=NODE:t\n");
  EXPECT_EQ(say(1, ""), "");
}

TEST_F(Pmi1, ARanksNextProgramSeesNothingOfItsLast) {
  start_programs();
  say(0, "cmd=put kvsname=x key=card value=old\ncmd=finalize\n");
  const std::string name = say(1, "cmd=get_my_kvsname\n");
  EXPECT_THAT(say(0, std::string(init) + "cmd=get kvsname=x key=card\n"), HasSubstr("rc=-1"));
  EXPECT_NE(say(0, "cmd=get_my_kvsname\n"), name);
  EXPECT_THAT(say(1, "cmd=get kvsname=x key=card\n"), EndsWith("value=old\n"));
}

TEST_F(Pmi1, ANameIsPublishedForAllNodesAndOnlyOnce) {
  start_programs();
  const std::string publish = "cmd=publish_name service=my server port=tag#0$a\n";
  EXPECT_THAT(say(2, publish), HasSubstr("rc=0"));
  EXPECT_THAT(say(0, publish), HasSubstr("rc=1"));
  EXPECT_THAT(say(1, "cmd=lookup_name service=my server\n"), HasSubstr(" port=tag#0$a "));
  EXPECT_THAT(say(2, "cmd=unpublish_name service=my server\n"), HasSubstr("rc=0"));
  EXPECT_THAT(say(2, "cmd=lookup_name service=my server\n"), HasSubstr("rc=1"));
}

TEST_F(Pmi1, ASpawnOfTwoProgramsKeepsItsArgumentsAsTheyAre) {
  start_programs();
  const std::string request =
      "mcmd=spawn\nnprocs=2\nexecname=./a b\ntotspawns=2\nspawnssofar=1\nargcnt=2\narg1=x=1 y\n"
      "arg2=\npreput_num=1\npreput_key_0=port\npreput_val_0=p\ninfo_num=1\ninfo_key_0=wdir\n"
      "info_val_0=/w\nendcmd\nmcmd=spawn\nnprocs=1\nexecname=c\ntotspawns=2\nendcmd\n";
  for (const char letter : request) EXPECT_EQ(say(2, {letter}), "");
  ASSERT_EQ(spawns_.size(), 1);
  ASSERT_EQ(spawns_[0].apps_size(), 2);
  EXPECT_THAT(spawns_[0].apps(0).argv(), ElementsAre("./a b", "x=1 y", ""));
  EXPECT_EQ(spawns_[0].apps(0).directory(), "/w");
  EXPECT_EQ(spawns_[0].preput(0).value(), "p");
  EXPECT_EQ(spawns_[0].parent().rank(), 2);
}

TEST_F(Pmi1, AnAbortByTheLibraryIsToldFromTheProgramsOwn) {
  say(0, "cmd=abort exitcode=7\ncmd=abort exitcode=671721222\n");
  say(0, "cmd=abort exitcode=1000 message=application called MPI_Abort(MPI_COMM_WORLD, 1000)\n");
  EXPECT_THAT(aborts_,
              ElementsAre(std::pair(7, false), std::pair(671721222, true), std::pair(1000, false)));
}

TEST_F(Pmi1, WhatBreaksTheProtocolIsRefusedInWords) {
  EXPECT_THAT(refusal_of("cmd=get key=a\n"), HasSubstr("before \"init\""));
  EXPECT_THAT(refusal_of("cmd=init pmi_version=2\n"), HasSubstr("speaks version 2"));
  start_programs();
  for (const auto& [request, words] : std::vector<std::pair<std::string, std::string>>{
           {"hello\x1b\n", "malformed PMI request: \"hello"},
           {"cmd=dance\n", "unknown PMI request \"dance\""},
           {"cmd=put key=a\n", "lacks its value"},
           {"cmd=put key=a value=" + std::string(longest_value + 1, 'v') + "\n", "limit is 1024"},
           {"cmd=barrier_in group=0,3:t\n", "ranks that its world does not have"},
           {"cmd=barrier_in group=1,2:t\n", "that it is not in"},
           {"cmd=barrier_in\ncmd=barrier_in\n", "waiting already"},
           {"cmd=abort exitcode=99999999999\n", "exitcode is not a number"},
           {"mcmd=spawn\nnonsense\n", "malformed"},
           {std::string(largest_command + 1, 'x'), "request of more than 1"}}) {
    EXPECT_THAT(refusal_of(request), HasSubstr(words));
  }
  EXPECT_THAT(aborts_, IsEmpty());
}

TEST_F(Pmi1, PutsBetweenTwoBarriersAreLimited) {
  start_programs();
  const std::string put = "cmd=put key=a value=" + std::string(longest_value, 'v') + "\n";
  EXPECT_THAT(error_of([&] {
                for (size_t bytes = 0; bytes <= largest_request; bytes += longest_value)
                  say(0, put);
              }),
              HasSubstr("between two barriers"));
}

TEST(ProcessMapping, CoversEveryRankAndNumbersNodesAsTheyAppear) {
  EXPECT_EQ(world_on({0, 0, 1, 1, 2}).process_mapping(), "(vector,(0,2,2),(2,1,1))");
  EXPECT_EQ(world_on({0, 1, 0, 1}).process_mapping(), "(vector,(0,2,1),(0,2,1))");
  EXPECT_EQ(world_on({2, 2, 0}).process_mapping(), "(vector,(0,1,2),(1,1,1))");
}

TEST(Variables, CountLocalRanksOnEachNode) {
  const Environment given = variables(world_on({0, 1, 0, 1, 1}), 3, {.descriptor = 63});
  for (const char* name : {"MPI_LOCALRANKID", "OMPI_COMM_WORLD_LOCAL_RANK"})
    EXPECT_EQ(given.get(name), "1");
  EXPECT_EQ(given.get("MPI_LOCALNRANKS"), "3");
  EXPECT_EQ(given.get("PMI_RANK"), "3");
  EXPECT_EQ(given.get("PMI_SIZE"), "5");
  EXPECT_EQ(given.get("PMI_SPAWNED"), std::nullopt);
}

}  // namespace
}  // namespace beo::pmi
