#include "tests/cluster/harness/findings.h"

namespace beo::testing {
namespace {

using Doctor = Hosts;
using LocalDoctor = Local;
using ::testing::IsSupersetOf;

TEST_F(Doctor, FindsNothingOnAHealthyClusterAndLeavesNoTrace) {
  ASSERT_THAT(
      sh("beoctl node resume head && beoctl run -d -J full --no-mpi -np 12 -x head sleep 1000"),
      Succeeds());
  EXPECT_THAT(findings_of(*this, "doctor"), IsEmpty());
  EXPECT_THAT(sh("beoctl doctor"),
              Prints(HasSubstr("ok: checked head,node[1-3], and ran an MPI program of 4 ranks")));
  EXPECT_TRUE(eventually([&] { return json("beoctl jobs -a --json").size() == 1; }));
  EXPECT_THAT(sh("beoctl kill last"), Succeeds());
  EXPECT_EQ(json("beoctl show --json full")["state"], "cancelled");
  EXPECT_TRUE(nothing_remains());
}

TEST_F(LocalDoctor, FindsNoErrorOnAPracticeCluster) {
  EXPECT_THAT(sh("beoctl doctor"), Prints(HasSubstr("3 ranks")));
  EXPECT_THAT(json("beoctl doctor --network --json")["links"], SizeIs(3));
  EXPECT_THAT(sh("beoctl mirror check"), Succeeds());
  EXPECT_THAT(sh("beoctl mirror"), Fails(2, HasSubstr("check")));
  EXPECT_THAT(sh("beoctl doctor -w local9"), Fails(1, HasSubstr("local9")));
}

TEST_F(Doctor, NamesWhatIsWrongWithEachMachine) {
  ASSERT_THAT(
      root_on(
          "node1",
          R"(sed -i '/node1/s/^[0-9.]*/127.0.1.1/; / head/d; /node3/s/^[0-9.]*/10.77.0.99/' /etc/hosts
      mkdir -p /run/systemd/system /run/systemd/seats /etc/systemd
      printf '[Login]\nKillUserProcesses=yes\n' >/etc/systemd/logind.conf)"),
      Succeeds());
  for (const char* host : {"node1", "node2"}) {
    ASSERT_THAT(
        root_on(host,
                "ip link add docker0 up type bridge && ip addr add 172.17.0.1/16 dev docker0"),
        Succeeds());
  }
  ASSERT_THAT(root_on("node2",
                      "ip link set eth0 mtu 1400; mount -o remount,size=4k /tmp; cat /dev/zero "
                      ">/tmp/big; true"),
              Succeeds());
  ASSERT_THAT(root_on("node3", "mount --bind /dev/null /usr/lib/*/libmpich.so.12"), Succeeds());
  EXPECT_THAT(
      findings_of(*this, "doctor"),
      UnorderedElementsAre(Found("warning names.loopback node1", "127.0.1.1"),
                           Found("warning names.unknown node1", "head"),
                           Found("warning names.wrong node1", "10.77.0.99"),
                           Found("warning logind.kills node1"), Found("warning logind.ipc node1"),
                           Found("warning network.duplicate node1,node2", "docker0"),
                           Found("warning network.mtu node2", "1400"),
                           Found("error space.tmp node2", "out of space"),
                           Found("error mpi.missing node3", "libmpich.so.12")));
}

TEST_F(Doctor, NamesANodeThatIsDownAndLoadThatBelongsToNoJob) {
  configure("60s");
  power_off("node3");
  ASSERT_THAT(sh("beoctl run -d --no-mpi -w node2 sh -c 'while :; do :; done'"), Succeeds());
  const Process stray = start_on("node1", "exec sha256sum /dev/zero");
  ASSERT_TRUE(node_becomes(*this, "node3", "down"));
  EXPECT_THAT(sh("beoctl doctor").out,
              AllOf(HasSubstr("error: no word from node3"),
                    HasSubstr("node1 is busy with what belongs to no job: sha256sum"),
                    Not(HasSubstr("node2 is busy"))));
  ASSERT_THAT(sh("beoctl kill last; beoctl node drain node3"), Succeeds());
  EXPECT_THAT(findings_of(*this, "doctor"), ElementsAre(Found("warning node.down node3")));
}

TEST_F(Doctor, NamesAFirewallAndThePhaseThatItStops) {
  ASSERT_THAT(root_on("node2", firewall("iif eth0 ct state new drop")), Succeeds());
  const std::vector<Finding> dropped = findings_of(*this, "doctor");
  ASSERT_THAT(dropped, SizeIs(2));
  EXPECT_THAT(dropped[0], Found("error ports node2", "get no answer"));
  EXPECT_THAT(dropped[1].what, HasSubstr("error trial."));
  EXPECT_THAT(dropped[1].text, HasSubstr("node2"));
  EXPECT_TRUE(nothing_remains());

  ASSERT_THAT(root_on("node2", "nft flush ruleset"), Succeeds());
  ASSERT_THAT(
      root_on("head", firewall("iif eth0 ct state new tcp dport != 7477 reject with tcp reset")),
      Succeeds());
  EXPECT_THAT(findings_of(*this, "doctor"), Contains(Found("error ports head", "are refused")));
}

TEST_F(Doctor, NamesAPathThatLosesLargePacketsAndAnAddressUsedTwice) {
  ASSERT_THAT(root_on("node1", firewall("ip saddr 10.77.0.12 meta length '\\>' 1000 drop")),
              Succeeds());
  EXPECT_THAT(findings_of(*this, "doctor"),
              Contains(Found("error ports node2",
                             "from node1: connections open, but large packets are lost")));
  ASSERT_THAT(
      root_on(
          "node1",
          "nft flush ruleset; ip link add vpn up type bridge; ip addr add 10.77.0.13/32 dev vpn"),
      Succeeds());
  EXPECT_THAT(findings_of(*this, "doctor"),
              Contains(Found("error network.duplicate node1", "the address of node3")));
}

TEST_F(LocalDoctor, NamesThePhaseAndTheNodeOfAFailureInMpi) {
  ASSERT_THAT(sh(R"(cat >fault.c <<'C'
#include <stdlib.h>
#include <string.h>
int PMPI_Init(int*, char***), PMPI_Finalize(void), PMPI_Comm_size(int, int*);
static int here(const char* fault) { return !strcmp(getenv("FAULT"), fault) && !strcmp(getenv("BEO_NODE"), "local2"); }
int MPI_Init(int* c, char*** v) {
  if (here("init")) abort();
  if (!strcmp(getenv("FAULT"), "alone")) unsetenv("PMI_FD");
  return PMPI_Init(c, v);
}
int MPI_Finalize(void) { if (here("finalize")) abort(); return PMPI_Finalize(); }
C
      cc -shared -fPIC -Wl,-z,lazy fault.c -o fault.so)"),
              Succeeds());
  const auto with = [&](const std::string& fault) {
    return sh("FAULT=" + fault + " LD_PRELOAD=$PWD/fault.so beoctl doctor").out;
  };
  EXPECT_THAT(with("init"), HasSubstr("fails in MPI_Init on local2"));
  EXPECT_THAT(with("finalize"), HasSubstr("fails in MPI_Finalize on local2"));
  EXPECT_THAT(with("alone"), HasSubstr("the world has 1 rank on local[1-3] instead of 3"));
}

TEST_F(Doctor, PointsOutTheSlowLink) {
  ASSERT_THAT(sh("beoctl node resume head"), Succeeds());
  const Result shaped =
      root_on("node2", "tc qdisc add dev eth0 root tbf rate 100mbit burst 64k latency 100ms");
  if (shaped.code != 0) GTEST_SKIP() << "skipped: this kernel cannot slow a link: " << shaped.err;
  const auto report = json("beoctl doctor --network --json");
  ASSERT_THAT(report["links"], SizeIs(6));
  for (const auto& link : report["links"]) {
    if (link["from"] == "node2" || link["to"] == "node2") EXPECT_EQ(link["slow"], true) << report;
  }
  ASSERT_THAT(
      root_on("node2", "tc qdisc change dev eth0 root tbf rate 1mbit burst 8k latency 400ms"),
      Succeeds());
  EXPECT_THAT(sh("beoctl doctor --network -x node3"),
              Prints(HasSubstr("the link of node2 is slow")));
}

}  // namespace
}  // namespace beo::testing
