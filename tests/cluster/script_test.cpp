// Jobs that run the real mpirun, in a script or because it was asked for.
#include "tests/cluster/harness/clusters.h"

namespace beo::testing {
namespace {

using Script = Hosts;

TEST_F(Script, HoldsItsSlotsForMpirunAndForNestedRuns) {
  for (const char* node : {"node1", "node2", "node3"})
    ASSERT_THAT(root_on(node, "kill $(</run/sshd.pid)"), Succeeds());
  write("batch", R"(#!/bin/sh
set -e
hostname; cat $BEO_MACHINEFILE
mpirun ./ring | wc -l
mpiexec.hydra -n 2 ./ring | wc -l
beoctl run ./ring | cut -d' ' -f6 | sort | uniq -c | xargs
if beoctl run -w node3 true || mpirun -hosts node3 true; then exit 1; fi
beoctl run -d -np 1 sleep 300 >&2
echo waits; until [ -e stop ]; do sleep 0.05; done; exit 6
)");
  Process run = start("beoctl run --script -np 8 -x node3 ./batch");
  ASSERT_TRUE(run.await_output("waits"));
  EXPECT_EQ(slots_used(*this), 8);
  write("stop", "");
  const Result result = run.wait();
  EXPECT_EQ(result.out, "head\nnode1:4\nnode2:4\n8\n2\n4 node1 4 node2\nwaits\n");
  EXPECT_THAT(result, Fails(6, AllOf(HasSubstr("script holds no slot on node3"),
                                     HasSubstr("job holds no slot on node3"))));
  EXPECT_TRUE(nothing_remains());

  ASSERT_THAT(sh("rm stop; beoctl run -d --script -np 5 mpirun ./count"), Prints("4\n"));
  ASSERT_TRUE(log_shows(*this, 4, "rank 4 line"));
  ASSERT_THAT(sh("beoctl kill 4"), Succeeds());
  EXPECT_TRUE(nothing_remains());
}

TEST_F(Script, AFirewallOrAMissingProxyIsNamedAndStopsNoOtherJob) {
  ASSERT_THAT(
      root_on("head", firewall("ip saddr 10.77.0.12 tcp dport != 7477 reject with tcp reset")),
      Succeeds());
  EXPECT_THAT(sh("beoctl run --mpi /usr/bin/mpirun.mpich true"),
              Fails(125, AllOf(HasSubstr("failed: mpirun's proxy failed on node2"),
                               HasSubstr("firewall"))));
  ASSERT_THAT(root_on("node3", "mount --bind /dev/null /usr/bin/hydra_pmi_proxy"), Succeeds());
  EXPECT_THAT(sh("beoctl run --mpi /usr/bin/mpirun.mpich -w node3 true"),
              Fails(125, AllOf(HasSubstr("failed: mpirun's proxy failed on node3"),
                               HasSubstr("hydra_pmi_proxy"))));
  EXPECT_THAT(sh("beoctl run -ppn 1 ./ring"), Succeeds());
  EXPECT_TRUE(nothing_remains());
}

TEST_F(Script, RanksMeetAtTheMasterAddress) {
  write("meet.py", R"(import os, socket, time
at = os.environ['MASTER_ADDR'], int(os.environ['MASTER_PORT'])
if os.environ['RANK'] == '0':
    print(socket.create_server(at).accept()[0].recv(9).decode())
else:
    while (peer := socket.socket()).connect_ex(at): time.sleep(0.02)
    peer.send(os.environ['WORLD_SIZE'].encode())
)");
  EXPECT_THAT(sh("beoctl run --no-mpi -N 2 python3 meet.py"), Prints("2\n"));
  EXPECT_THAT(sh("beoctl run -np 1 -e MASTER_PORT=1 printenv MASTER_PORT"), Prints("1\n"));
}

// Torch and Accelerate read the first three; JAX the rest, and Lightning asks mpi4py.
TEST_F(Script, FrameworksFindTheirPlaceInTheEnvironment) {
  EXPECT_THAT(sh("beoctl run -w node1:1,node2:2 -e MASTER_PORT=1 sh -c '[ $RANK != 2 ] || echo "
                 "$WORLD_SIZE $LOCAL_RANK $MASTER_ADDR $OMPI_COMM_WORLD_RANK $OMPI_COMM_WORLD_SIZE "
                 "$OMPI_COMM_WORLD_LOCAL_RANK ${JAX_COORDINATOR_ADDRESS%:*} "
                 "${OMPI_MCA_orte_hnp_uri%:*}'"),
              Prints("3 1 10.77.0.11 2 3 1 10.77.0.11 0.0;tcp://10.77.0.11\n"));
}

}  // namespace
}  // namespace beo::testing
