// Other MPIs than Debian's MPICH, and other ways to launch: scripts, MPMD and spawn.
#include "tests/cluster/harness/findings.h"

#include "lib/base/files.h"

namespace beo::testing {
namespace {

using Script = Hosts;
using LocalOpenMpi = Local;

class AnyMpi : public Hosts, public ::testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    const bool is_open_mpi = GetParam() == std::string("openmpi");
    if (!file_exists(is_open_mpi ? "/usr/bin/mpicc.openmpi" : BEO_MPICH5 "/bin/mpiexec.hydra"))
      GTEST_SKIP() << "skipped: " << GetParam() << " is not installed; see docs/development.md";
    Hosts::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    if (!is_open_mpi) put_on_share(BEO_MPICH5, "mpich5");
    compiler_ = is_open_mpi ? "mpicc.openmpi"
                            : "cc -I/mirror/mpich5/include -L/mirror/mpich5/lib "
                              "-Wl,-rpath,/mirror/mpich5/lib,--no-as-needed -lmpi";
  }

  void build(const std::string& program) {
    write(program + ".c", read_file(BEO_SOURCE_PROGRAMS "/" + program + ".c"));
    ASSERT_THAT(sh("rm " + program + "; " + compiler_ + " " + program + ".c -o " + program),
                Succeeds());
  }

 private:
  std::string compiler_;
};

INSTANTIATE_TEST_SUITE_P(Of, AnyMpi, ::testing::Values("openmpi", "mpich5"),
                         [](const auto& it) { return it.param; });

TEST_P(AnyMpi, IsChosenByTheProgramAndRunsAcrossNodes) {
  ASSERT_NO_FATAL_FAILURE(build("ring"));
  const Result ring = sh("beoctl run -np 11 -w 'node[1-3]' ./ring");
  EXPECT_THAT(ring, Prints(AllOf(HasSubstr("rank 0 of 11 on node"),
                                 HasSubstr("rank 10 of 11 on node3 sum 55"))));
  EXPECT_EQ(ring.err, "");
  EXPECT_THAT(sh("beoctl run -np 2 -ppn 1 sh -c 'nice ./ring; true'"),
              Prints(HasSubstr("rank 1 of 2")));
  EXPECT_THAT(sh("beoctl node resume head >&2; beoctl run -np 3 -w node1:1,head:1 ./ring | sort | "
                 "cut -d' ' -f6"),
              Prints("node1\nhead\nnode1\n"));
  EXPECT_THAT(sh("beoctl run --mpmd -np 1 ./ring : -np 2 sh -c './ring | sed s/rank/second/' | "
                 "sort | cut -d' ' -f1-4"),
              Prints("rank 0 of 3\nsecond 1 of 3\nsecond 2 of 3\n"));
  write("batch", "#!/bin/sh\nmpirun -f $BEO_MACHINEFILE -n 6 ./ring\n");
  EXPECT_THAT(sh("beoctl run --script -np 6 -x head ./batch"),
              Prints(HasSubstr("rank 5 of 6 on node")));
  EXPECT_TRUE(nothing_remains());
}

TEST_P(AnyMpi, TheCulpritIsNamedAndNothingRemains) {
  ASSERT_NO_FATAL_FAILURE(build("fail"));
  for (const auto& [how, code, words] :
       {std::tuple("abort", 7, "called MPI_Abort with code 7"),
        {"segv", 139, "was killed by signal 11"},
        {"exit", 4, "exited with code 4 without calling MPI_Finalize"},
        {"zero", 1, "exited with code 0 without calling MPI_Finalize"},
        {"early", 3, "exited with code 3"}}) {
    EXPECT_THAT(sh(std::string("beoctl run -np 3 -ppn 1 ./fail ") + how + " 1"),
                Fails(code, AllOf(HasSubstr(std::string("rank 1 on node2 ") + words),
                                  Not(HasSubstr("beo-stub")))));
  }
  EXPECT_THAT(sh("beoctl run -np 3 -ppn 1 ./fail bad-rank 1").err,
              AllOf(HasSubstr("MPI_Send"), HasSubstr("rank 1 on node2")));
  EXPECT_THAT(sh("beoctl run -np 3 -w node2 ./fail kill 1"), Exits(137));
  EXPECT_TRUE(nothing_remains());
  EXPECT_THAT(sh_on("node2", "find /dev/shm /tmp -mindepth 1"), Prints(""));
}

class Mpich5 : public AnyMpi {};
INSTANTIATE_TEST_SUITE_P(Only, Mpich5, ::testing::Values("mpich5"));

TEST_P(Mpich5, ACrashInsideTheLibraryIsBlamedLast) {
  ASSERT_NO_FATAL_FAILURE(build("crash"));
  EXPECT_THAT(
      sh("beoctl run -np 2 ./crash"),
      Fails(4, AllOf(HasSubstr("crashed inside the MPI library"), HasSubstr("failed: rank 1"))));
}

TEST_P(AnyMpi, OutlivesTheDaemons) {
  ASSERT_NO_FATAL_FAILURE(build("count"));
  Process run = start("beoctl run -np 3 -ppn 1 ./count 9");
  ASSERT_TRUE(run.await_output("rank 2 line 3"));
  for (const char* host : {"head", "node2"}) ASSERT_GT(kill_on(host, "beod "), 0);
  write("stop", "");
  const Result result = run.wait();
  EXPECT_EQ(result.code, 9);
  EXPECT_TRUE(counts_in_full(result.out, 3));
}

TEST_P(AnyMpi, SpawnedChildrenPrintAndEndWithTheJob) {
  ASSERT_NO_FATAL_FAILURE(build("spawn"));
  EXPECT_THAT(sh("PATH=/mine:$PATH beoctl run -np 2 -ppn 1 ./spawn | sed 's|[^ "
                 "]*/programs/[0-9a-f]*:||; s/:.*//' | sort"),
              Prints("child 0 got 42 and /mine\nchild 1 got 42 and /mine\n"));
  ASSERT_THAT(sh("beoctl run -d -np 2 -ppn 1 ./spawn stay"), Prints("2\n"));
  ASSERT_TRUE(log_shows(*this, 2, "child 1"));
  ASSERT_THAT(sh("beoctl kill 2"), Succeeds());
  EXPECT_THAT(sh("beoctl run -np 2 -ppn 1 ./spawn stay fail"),
              Fails(1, HasSubstr("MPI_Comm_spawn fails")));
  EXPECT_TRUE(nothing_remains());
}

class OpenMpi : public Hosts {
 protected:
  void SetUp() override {
    if (!file_exists("/usr/bin/hpcc") || !file_exists("/usr/lib/python3/dist-packages/mpi4py"))
      GTEST_SKIP() << "skipped: hpcc or python3-mpi4py is not installed";
    Hosts::SetUp();
  }
};

TEST_F(OpenMpi, DebiansHpccAndMpi4pyRunUnchanged) {
  write("sum.py",
        "from mpi4py import MPI\nprint(MPI.COMM_WORLD.allreduce(1) * 'x' + '\\n', end='')\n");
  EXPECT_THAT(sh("beoctl run -np 3 -ppn 1 /usr/bin/python3 sum.py"), Prints("xxx\nxxx\nxxx\n"));
  EXPECT_THAT(
      sh("sed 's/^1000 /200 /; s/^2\\( *[PQ]s\\)/1\\1/' /usr/share/doc/hpcc/examples/_hpccinf.txt "
         ">hpccinf.txt; "
         "beoctl run -np 2 -ppn 1 hpcc && grep -x 'CommWorldProcs=.*\\|Success=.*' hpccoutf.txt",
         200s),
      Prints("Success=1\nCommWorldProcs=2\n"));
}

TEST_F(OpenMpi, TheDoctorTriesItAndANodeWithoutItIsNamed) {
  EXPECT_THAT(findings_of(*this, "doctor --mpi openmpi"), IsEmpty());
  ASSERT_THAT(root_on("node2", "mount --bind /dev/null /usr/bin/orted"), Succeeds());
  EXPECT_THAT(findings_of(*this, "doctor --mpi openmpi"),
              ElementsAre(Found("error mpi.missing node2", "openmpi-bin")));
  EXPECT_THAT(sh("beoctl run --mpi openmpi -ppn 1 true"),
              Fails(125, HasSubstr("Open MPI is not installed on node2")));
}

TEST_F(OpenMpi, TheWrongLauncherNeverLetsRanksRunAlone) {
  write("hidden",
        "#!/bin/sh\n/usr/bin/python3 -c 'from mpi4py import MPI; print(MPI.COMM_WORLD.size)'\n");
  const Result hidden = sh("beoctl run -np 2 ./hidden");
  EXPECT_THAT(hidden, Fails(125, HasSubstr("add --mpi openmpi")));
  EXPECT_EQ(hidden.out, "");
  EXPECT_THAT(sh("beoctl run -np 2 --mpi openmpi ./hidden"), Prints("2\n2\n"));
  EXPECT_THAT(sh("beoctl run -np 2 --mpi openmpi ./ring"), Fails(125, HasSubstr("uses MPICH")));
  EXPECT_THAT(sh("beoctl run -np 2 --mpi openmpi nice ./ring"),
              Fails(125, HasSubstr("add --mpi mpich")));
  for (const char* call : {"mpirun -np 2 ./hidden", "mpirun.openmpi -np 2 ./ring"})
    EXPECT_THAT(sh(std::string("beoctl run --script -np 2 ") + call),
                Fails(125, HasSubstr("or in a script call")));
  EXPECT_THAT(sh("beoctl run -np 4 -ppn 2 --mpi openmpi --mpi-arg '--map-by node' true"),
              Fails(125, HasSubstr("and not with --mpi-arg")));
  EXPECT_THAT(sh("beoctl run -np 1 --mpi openmpi --mpi-arg '-x A=b' printenv A"), Prints("b\n"));
  EXPECT_THAT(sh("A=old beoctl run -np 1 --mpi-arg '-genv A c' printenv A"), Prints("c\n"));
  for (const std::string mpi : {"mpich", "openmpi"})
    EXPECT_THAT(sh("beoctl run -np 1 --mpi " + mpi + " --mpi-arg=--nonsense true"),
                Fails(125, HasSubstr("nonsense")));
}

TEST_F(OpenMpi, KeepsToTheUsersInterfacesAndToThePortRange) {
  configure("60s", "[network]\nport_range = \"22000-24999\"\n");
  write("../.openmpi/mca-params.conf", "btl_tcp_if_exclude = lo,docker0\n");
  write("sum.py",
        "from mpi4py import MPI\nprint(MPI.COMM_WORLD.allreduce(1) * 'x' + '\\n', end='')\n");
  ASSERT_THAT(sh("beoctl node resume head"), Succeeds());
  ASSERT_THAT(
      root_on(
          "head",
          firewall("iifname != lo tcp dport != { 22, 7477, 22000-24999 } tcp flags == syn drop")),
      Succeeds());
  ASSERT_THAT(sh("beoctl run -d -np 1 -w node3 --mpi openmpi sh -c 'echo up; sleep 300'"),
              Succeeds());
  ASSERT_TRUE(log_shows(*this, 1, "up"));
  for (const char* how : {"", "--script mpirun"})
    EXPECT_THAT(
        sh(std::string("beoctl run -np 2 -w head,node1 ") + how + " /usr/bin/python3 sum.py"),
        Prints("xx\nxx\n"));
}

TEST_F(LocalOpenMpi, PracticeNodesDoNotShareItsFiles) {
  if (!file_exists("/usr/bin/mpicc.openmpi")) GTEST_SKIP() << "skipped: Open MPI is not installed";
  EXPECT_THAT(
      sh("mpicc.openmpi " BEO_SOURCE_PROGRAMS "/ring.c -o open && beoctl run -np 6 -ppn 2 ./open"),
      Prints(HasSubstr("rank 5 of 6")));
}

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

}  // namespace
}  // namespace beo::testing
