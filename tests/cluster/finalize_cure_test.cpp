// The preloaded cure for MPICH's hang at exit, by itself: no beoctl runs here.
#include <string>

#include "lib/base/text.h"
#include "tests/cluster/harness/harness.h"
#include "tests/cluster/harness/run_folder.h"

namespace beo::testing {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::ResultOf;
using ::testing::SizeIs;

const std::string cure = "/libexec/beoctl/node/libbeo-mpi.so";

const std::string cured =
    "create mpi0\ncreate mpi1\ncreate own\nflush own\n"
    "progress mpi0\nprogress mpi1\nflush own\ncmd=barrier_in\n";
const std::string untouched =
    "create mpi0\ncreate mpi1\ncreate own\nflush own\nflush mpi0\nflush mpi1\nflush own\n";

std::string mpich(const std::string& version, const std::string& options = "--with-pm=hydra") {
  return "MPICH Version:\t" + version + "\nMPICH Device:\tch4:ucx\nMPICH configure:\t" + options +
         "\nMPICH CC:\tgcc\n";
}

ResultMatcher RingOfEleven() {
  return Prints(ResultOf(lines, AllOf(SizeIs(11), Each(EndsWith("sum 55")))));
}

class FinalizeCure : public Practice {
 protected:
  static std::string preload() { return "LD_PRELOAD=" + prefix() + cure + " "; }

  Result stand_in(const std::string& library, const std::string& mode = "local",
                  const std::string& variables = "") {
    return sh("cd " + shell_quote(BEO_STAND_INS) + " && " + variables + " " + preload() +
              "LIBRARY_VERSION=" + shell_quote(library) +
              " ./stand_in_rank ./libstand_in_application.so " + mode);
  }

  // TCP, because shared memory does not hang.
  static std::string mpirun() {
    return preload() + "UCX_TLS=tcp,self UCX_NET_DEVICES=lo mpirun.mpich -hosts 127.0.0.1 ";
  }

  int barriers_of_one_rank(const std::string& variables, const std::string& program) {
    const Result result = sh(variables + " " + mpirun() + "-verbose -n 1 " + program +
                             " | grep -c 'got pmi command (from [0-9]*): barrier_in'");
    EXPECT_THAT(result, Succeeds());
    return std::stoi(result.out);
  }
};

TEST_F(FinalizeCure, DrivesOnlyTheWorkersOfMpichThroughOneBarrier) {
  EXPECT_THAT(stand_in(mpich("4.0.2"), "global"), Prints(cured));
  EXPECT_THAT(stand_in(mpich("4.0.2"), "local"), Prints(cured));
}

TEST_F(FinalizeCure, ActsInEveryAffectedBuild) {
  for (const auto& library :
       {mpich("3.4a2"), mpich("     4.1.3"), mpich("4.0", "--with-pmi=simple --without-pmix"),
        mpich("4.1", "'--with-pmi=pmi1' '--with-pmix=no'")}) {
    EXPECT_THAT(stand_in(library), Prints(cured)) << library;
  }
}

TEST_F(FinalizeCure, LeavesOtherBuildsAlone) {
  for (const auto& library :
       {mpich("4.2.0"), mpich("4.10"), mpich("5.0.1"), mpich("unknown"),
        mpich("4.0.2", "--with-pmi=pmi2/simple"), mpich("4.1", "--prefix=/x --with-pmix=/usr"),
        mpich("4.1", "--with-pmilib=slurm"), std::string("Open MPI v4.1.4"), std::string()}) {
    EXPECT_THAT(stand_in(library), Prints(untouched)) << library;
  }
}

TEST_F(FinalizeCure, NeedsALauncher) {
  EXPECT_THAT(stand_in(mpich("4.0.2"), "singleton"), Prints(untouched));
  for (const std::string bad : {"PMI_FD=", "PMI_FD=x", "PMI_FD=1", "PMI_FD=99"}) {
    EXPECT_THAT(stand_in(mpich("4.0.2"), "singleton", bad), Prints(untouched)) << bad;
  }
  EXPECT_THAT(sh(preload() + "UCX_TLS=self ./ring"), Prints(EndsWith("sum 0\n")));
}

TEST_F(FinalizeCure, CanBeSwitchedOff) {
  EXPECT_THAT(stand_in(mpich("4.0.2"), "local", "BEO_FINALIZE_CURE=0"), Prints(untouched));
  EXPECT_THAT(stand_in(mpich("4.0.2"), "local", "BEO_FINALIZE_CURE=1"), Prints(cured));
}

TEST_F(FinalizeCure, BringsNothingButLibcIntoAProcess) {
  const std::string library = prefix() + cure;
  EXPECT_THAT(sh("objdump -p " + library + " | grep NEEDED"),
              Prints(ResultOf(lines, Each(::testing::ContainsRegex(" (libc\\.so|ld-)")))));
  EXPECT_THAT(sh("nm -Dj --defined-only " + library),
              Prints(ResultOf(lines, ElementsAre("MPI_Abort", "PMIx_Abort", "PMIx_Finalize",
                                                 "PMIx_Init", "PMPI_Abort", "abort", "connect",
                                                 "exit", "mkstemp", "shm_open", "shutdown",
                                                 "ucp_disconnect_nb", "ucp_worker_create"))));
}

TEST_F(FinalizeCure, AddsOneBarrierToTheInstalledMpich) {
  if (sh("mpichversion | tr -d ' \\t\\n' | grep -E 'Version:(3|4\\.[01]).*ch4:ucx'").code != 0) {
    GTEST_SKIP() << "skipped: the installed MPICH does not hang at exit";
  }
  for (const std::string program : {"./ring", "./th ring.lua"}) {
    EXPECT_EQ(barriers_of_one_rank("", program),
              barriers_of_one_rank("BEO_FINALIZE_CURE=0", program) + 1)
        << program;
  }
}

TEST_F(FinalizeCure, LetsRanksOnOneHostFinish) {
  for (int run = 0; run < 3; ++run) ASSERT_THAT(sh(mpirun() + "-n 11 ./ring"), RingOfEleven());
}

using FinalizeCureAcrossHosts = Testbed;

// Uncured, about two runs in three hang.
TEST_F(FinalizeCureAcrossHosts, LetsPlainMpirunFinish) {
  ASSERT_THAT(sh("cp /opt/beo" + cure + " cure.so"), Succeeds());
  const std::string mpirun =
      "mpirun.mpich -genv LD_PRELOAD $PWD/cure.so -hosts node1:4,node2:4,node3:3 ";
  for (int run = 0; run < 3; ++run) {
    ASSERT_THAT(sh(mpirun + "./ring"), RingOfEleven());
    ASSERT_THAT(sh(mpirun + "./th ring.lua"), RingOfEleven());
  }
}

}  // namespace
}  // namespace beo::testing
