// Debian's Open MPI, with the programs that Debian builds for it.
#include "lib/base/os/files.h"
#include "tests/cluster/harness/findings.h"

namespace beo::testing {
namespace {

using LocalOpenMpi = Local;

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

TEST_F(OpenMpi, ANodeNeedsItsLibraryAndNoLauncher) {
  write("hidden",
        "#!/bin/sh\n/usr/bin/python3 -c 'from mpi4py import MPI; print(MPI.COMM_WORLD.size)'\n");
  ASSERT_THAT(root_on("node2", "mount --bind /dev/null /usr/bin/orted"), Succeeds());
  EXPECT_THAT(findings_of(*this, "doctor --mpi openmpi"), IsEmpty());
  EXPECT_THAT(sh("beoctl run -np 2 -ppn 1 ./hidden"), Prints("2\n2\n"));
  EXPECT_THAT(sh("beoctl run --mpi /usr/bin/mpirun.openmpi -ppn 1 true"),
              Fails(255, HasSubstr("mpirun's proxy failed on node2")));
  ASSERT_THAT(root_on("node2", "mount --bind /dev/null /usr/lib/*/libmpi.so.40"), Succeeds());
  EXPECT_THAT(findings_of(*this, "doctor --mpi openmpi"),
              ElementsAre(Found("error mpi.missing node2", "libmpi.so.40")));
}

TEST_F(OpenMpi, TheWrongMpirunNeverLetsRanksRunAlone) {
  write("hidden",
        "#!/bin/sh\n/usr/bin/python3 -c 'from mpi4py import MPI; print(MPI.COMM_WORLD.size)'\n");
  const Result hidden = sh("beoctl run -np 2 --mpi /usr/bin/mpirun.mpich ./hidden");
  EXPECT_THAT(hidden, Fails(125, HasSubstr("mpirun.openmpi")));
  EXPECT_EQ(hidden.out, "");
  EXPECT_THAT(sh("beoctl run -np 2 --mpi /usr/bin/mpirun.openmpi ./ring"),
              Fails(125, HasSubstr("uses MPICH")));
  for (const char* call : {"mpirun -np 2 ./hidden", "mpirun.openmpi -np 2 ./ring"})
    EXPECT_THAT(sh(std::string("beoctl run --script -np 2 ") + call),
                Fails(125, HasSubstr("or in a script call")));
  EXPECT_THAT(sh("beoctl run -np 2 --mpi openmpi ./ring"), Prints(HasSubstr("rank 1 of 2")));
}

TEST_F(OpenMpi, TwoKindsOfMpiMayTakeTurnsButNotShareAWorld) {
  write("open.c", read_file(BEO_SOURCE_PROGRAMS "/ring.c"));
  ASSERT_THAT(sh("mpicc.openmpi open.c -o open"), Succeeds());
  EXPECT_THAT(sh("beoctl run -np 2 -ppn 1 sh -c './ring && ./open && ./ring' | grep -c 'of 2'"),
              Prints("6\n"));
  EXPECT_THAT(sh("beoctl run --mpmd -ppn 1 -np 1 ./ring : ./open"),
              Fails(125, HasSubstr("two different MPIs")));
  EXPECT_THAT(sh("beoctl run -np 1 mpirun.openmpi ./open").err, HasSubstr("recursive calls"));
}

TEST_F(OpenMpi, AManagerFillsItsSlotsWithAWorkerFromItsDirectory) {
  write("worker",
        "#!/usr/bin/python3\nfrom mpi4py import MPI\n"
        "print(MPI.COMM_WORLD.size)\nMPI.Comm.Get_parent().Disconnect()\n");
  write("manager.py",
        "from mpi4py import MPI\nslots = MPI.COMM_WORLD.Get_attr(MPI.UNIVERSE_SIZE)\n"
        "MPI.COMM_SELF.Spawn('worker', [], slots - 1).Disconnect()\n");
  EXPECT_THAT(sh("beoctl run -np 1 -c 3 /usr/bin/python3 manager.py"), Prints("2\n2\n"));
}

TEST_F(OpenMpi, OptionsReachEitherMpirun) {
  EXPECT_THAT(sh("beoctl run -l --mpi-arg=-v true"), Fails(125, HasSubstr("-prepend-rank")));
  EXPECT_THAT(sh("beoctl run -np 1 --mpi openmpi --mpi-arg '-x A=b' printenv A"), Prints("b\n"));
  EXPECT_THAT(sh("A=old beoctl run -np 1 --mpi-arg '-genv A c' printenv A"), Prints("c\n"));
  for (const std::string mpi : {"mpich", "openmpi"}) {
    const Result result = sh("beoctl run -np 1 --mpi " + mpi + " --mpi-arg=--nonsense true");
    EXPECT_NE(result.code, 0);
    EXPECT_THAT(result.err, AllOf(HasSubstr("nonsense"), HasSubstr("mpirun exited")));
  }
}

TEST_F(OpenMpi, ASpawnWaitsForANodeWhoseAgentIsAway) {
  write("parent.py", R"(from mpi4py import MPI
import os, sys, time
if len(sys.argv) > 1:
    MPI.Comm.Get_parent().Disconnect()
    sys.exit()
print('ready')
while not os.path.exists('go'): time.sleep(0.02)
child = f'touch spawned; exec {sys.executable} parent.py child'
MPI.COMM_WORLD.Spawn('/bin/sh', ['-c', child], 1).Disconnect()
)");
  ASSERT_THAT(sh("beoctl run -d -w node1:1,node2:1 /usr/bin/python3 parent.py"), Succeeds());
  ASSERT_TRUE(log_shows(*this, 1, "ready\nready\n"));
  const std::string agent = "$(pgrep -f '^beod agent')";
  ASSERT_THAT(sh_on("node2", "kill -STOP " + agent), Succeeds());
  ASSERT_THAT(sh("touch go; until [ -e spawned ]; do sleep 0.02; done"), Succeeds());
  ASSERT_TRUE(eventually([&] { return sh_on("node1", "ss -Htn dst 10.77.0.12").out != ""; }));
  ASSERT_THAT(sh_on("node2", "kill -KILL " + agent), Succeeds());
  EXPECT_THAT(sh("beoctl wait 1"), Succeeds());
}

// PMIx itself believes whoever connects.
TEST_F(OpenMpi, NobodyButTheRankGetsAWordAtItsPmixPort) {
  write("wait.py", R"(from mpi4py import MPI
import os, time
if MPI.COMM_WORLD.rank == 0: print(os.environ['PMIX_SERVER_URI4'].split(':')[-1])
while not os.path.exists('stop'): time.sleep(0.02)
MPI.COMM_WORLD.barrier()
)");
  ASSERT_THAT(sh("beoctl run -d -np 2 -ppn 1 /usr/bin/python3 wait.py"), Succeeds());
  ASSERT_TRUE(log_shows(*this, 1, "\n"));
  const std::string port = lines(sh("beoctl logs 1").out).at(0);
  const std::string visit = "exec 3<>/dev/tcp/127.0.0.1/" + port + " && cat <&3";
  EXPECT_THAT(guest_on("node1", visit), Prints(""));
  EXPECT_THAT(sh_on("node1", visit), Prints(""));
  EXPECT_THAT(sh_on("node1", "ss -Hltnp | grep -c beo-pmix").out, "0\n");
  EXPECT_THAT(sh("touch stop; beoctl wait 1"), Succeeds());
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

}  // namespace
}  // namespace beo::testing
