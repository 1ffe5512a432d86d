// What must hold under every MPI in use. tests/fetch-mpis installs those that Debian lacks.
#include "lib/base/os/files.h"
#include "tests/cluster/harness/clusters.h"

namespace beo::testing {
namespace {

struct Mpi {
  std::string name;
  bool is_debians = false;
  bool can_spawn = true;
  bool has_sessions = true;
  bool has_mpirun = true;
};

void PrintTo(const Mpi& mpi, std::ostream* stream) { *stream << mpi.name; }

const std::vector<Mpi> all_mpis = {{.name = "mpich", .is_debians = true, .can_spawn = false},
                                   {.name = "openmpi", .is_debians = true, .has_sessions = false},
                                   {.name = "mpich42"},
                                   {.name = "mpich5"},
                                   {.name = "openmpi5"},
                                   {.name = "intel"},
                                   {.name = "openmpi4", .can_spawn = false, .has_sessions = false},
                                   {.name = "mpich_pmix", .can_spawn = false, .has_mpirun = false}};

class AnyMpi : public Hosts, public ::testing::WithParamInterface<Mpi> {
 protected:
  void SetUp() override {
    const Mpi& mpi = GetParam();
    const std::string folder = BEO_OTHER_MPIS "/" + mpi.name;
    if (!file_exists(mpi.is_debians ? "/usr/bin/mpicc." + mpi.name : folder + "/complete"))
      GTEST_SKIP() << "skipped: " << mpi.name << " is not installed; see docs/development.md";
    Hosts::SetUp();
    if (IsSkipped() || HasFatalFailure() || mpi.is_debians) return;
    put_on_share(folder, "mpi");
  }

  // Intel's package has no headers, and MPICH's fit its library.
  void build(const std::string& program) {
    const std::string compiler = GetParam().is_debians
                                     ? "mpicc." + GetParam().name
                                     : "cc -I/mirror/mpi/include $(pkg-config --cflags mpich) "
                                       "-Wl,-rpath,/mirror/mpi/lib,--no-as-needed "
                                       "$(ls /mirror/mpi/lib/libmpi.so.{12,40} 2>/dev/null)";
    write(program + ".c", read_file(BEO_SOURCE_PROGRAMS "/" + program + ".c"));
    ASSERT_THAT(sh("rm " + program + "; " + compiler + " " + program + ".c -o " + program),
                Succeeds());
  }

  // Open MPI must be told that it has been moved.
  [[nodiscard]] Launch on_head(const std::string& command) const override {
    const bool has_moved = !GetParam().is_debians && GetParam().name.starts_with("openmpi");
    return Hosts::on_head((has_moved ? "export {OPAL,PMIX,PRTE}_PREFIX=/mirror/mpi; " : "") +
                          command);
  }
};

INSTANTIATE_TEST_SUITE_P(Of, AnyMpi, ::testing::ValuesIn(all_mpis));

TEST_P(AnyMpi, RunsAcrossNodesWithNoFlagHoweverItIsWrapped) {
  ASSERT_NO_FATAL_FAILURE(build("ring"));
  const Result ring = sh("beoctl run -np 11 -w 'node[1-3]' ./ring");
  EXPECT_THAT(ring, Prints(AllOf(HasSubstr("rank 0 of 11 on node"),
                                 HasSubstr("rank 10 of 11 on node3 sum 55"))));
  EXPECT_EQ(ring.err, "");
  write("hidden", "#!/bin/sh\nexec nice ./ring\n");
  EXPECT_THAT(sh("beoctl run -np 2 -ppn 1 ./hidden"), Prints(HasSubstr("rank 1 of 2")));
  EXPECT_THAT(sh("P=./ring beoctl run -np 2 -ppn 1 sh -c '$P'"), Prints(HasSubstr("rank 1 of 2")));
  write("own-preload", "LD_PRELOAD= ./ring\n");
  EXPECT_THAT(sh("beoctl run -np 2 -w node1 sh own-preload"), Prints(HasSubstr("rank 1 of 2")));
  EXPECT_THAT(sh("beoctl run --mpmd -np 1 ./ring : -np 2 sh -c './ring | sed s/rank/second/' | "
                 "sort | cut -d' ' -f1-4"),
              Prints("rank 0 of 3\nsecond 1 of 3\nsecond 2 of 3\n"));
  EXPECT_THAT(sh("beoctl node resume head >&2; beoctl run -np 3 -w node1:1,head:1 ./ring | sort | "
                 "cut -d' ' -f6"),
              Prints("node1\nhead\nnode1\n"));
  EXPECT_TRUE(nothing_remains());
}

TEST_P(AnyMpi, ProgramsRunInTurnAndAProgramsChildIsAWorldOfItsOwn) {
  ASSERT_NO_FATAL_FAILURE(build("ring"));
  ASSERT_NO_FATAL_FAILURE(build("dynamic"));
  const std::string sizes = " | cut -d' ' -f4 | xargs";
  EXPECT_THAT(sh("beoctl run -np 1 sh -c './ring && ./ring'" + sizes), Prints("1 1\n"));
  EXPECT_THAT(sh("beoctl run -np 3 -ppn 2 sh -c './ring && ./ring'" + sizes),
              Prints("3 3 3 3 3 3\n"));
  EXPECT_THAT(sh("beoctl run -np 3 -ppn 2 ./dynamic child ./ring" + sizes), Prints("1 1 1\n"));
  // mpi4py warns of a lone process that has either.
  EXPECT_THAT(sh("beoctl run -np 2 ./dynamic child 'echo $PMI_SIZE$OMPI_COMM_WORLD_SIZE.'"),
              Prints(".\n.\n"));
  EXPECT_THAT(sh("beoctl run -w node1:1,node2:1 sh -c './ring; [ $BEO_RANK = 1 ] || ./ring'"),
              Fails(1, HasSubstr("rank 1 on node2 exited with code 0 after 1 MPI program")));
  EXPECT_TRUE(nothing_remains());
}

TEST_P(AnyMpi, TheCulpritIsNamedAndNothingRemains) {
  ASSERT_NO_FATAL_FAILURE(build("fail"));
  for (const auto& [how, code, words] :
       {std::tuple("abort", 7, "called MPI_Abort with code 7"),
        {"abort-half", 9, "called MPI_Abort with code 9"},
        {"segv", 139, "was killed by signal 11"},
        {"exit", 4, "exited with code 4 without calling MPI_Finalize"},
        {"zero", 1, "exited with code 0 without calling MPI_Finalize"},
        {"early", 3, "exited with code 3"}}) {
    EXPECT_THAT(sh(std::string("beoctl run -w node1:2,node2:2 ./fail ") + how + " 3"),
                Fails(code, HasSubstr(std::string("failed: rank 3 on node2 ") + words)));
  }
  EXPECT_THAT(sh("beoctl run -w node1:1,node2:1,node3:1 ./fail bad-rank 1").err,
              AllOf(HasSubstr("MPI_Send"), HasSubstr("rank 1 on node2 was aborted by an MPI")));
  EXPECT_THAT(sh("beoctl run -np 3 -w node2 ./fail kill 1"), Exits(137));
  EXPECT_TRUE(nothing_remains());
  EXPECT_THAT(sh_on("node2", "find /dev/shm /tmp -mindepth 1"), Prints(""));
}

TEST_P(AnyMpi, OutlivesTheDaemonsInABarrierAndAfterIt) {
  ASSERT_NO_FATAL_FAILURE(build("count"));
  write("late",
        "#!/bin/sh\n[ $BEO_RANK != 2 ] || until [ -e go ]; do sleep 0.02; done\n"
        "touch started-$BEO_RANK; exec ./count 9\n");
  ASSERT_THAT(sh("beoctl run -d -w node1:1,node2:1,node3:1 ./late"), Succeeds());
  for (const char* node : {"node1", "node2"}) {
    ASSERT_TRUE(eventually(
        [&] { return sh_on(node, "readlink /var/tmp/beo-*/agents/*/*/*/program-*").code == 0; }));
  }
  for (const char* host : {"head", "node2"}) ASSERT_GT(kill_on(host, "beod "), 0);
  write("go", "");
  ASSERT_TRUE(log_shows(*this, 1, "rank 2 line 3"));
  for (const char* host : {"head", "node1"}) ASSERT_GT(kill_on(host, "beod "), 0);
  EXPECT_THAT(sh("touch stop; beoctl wait 1"), Exits(9));
  EXPECT_TRUE(counts_in_full(sh("beoctl logs 1").out, 3));
}

TEST_P(AnyMpi, SpawnsPublishesAndOpensSessionsWhereTheLibraryCan) {
  ASSERT_NO_FATAL_FAILURE(build("spawn"));
  if (GetParam().can_spawn) {
    EXPECT_THAT(sh("PATH=/mine:$PATH beoctl run -l -np 2 -ppn 1 ./spawn | sed 's|/mine.*|/mine|' | "
                   "sort"),
                Prints("[2] child 0 got 42 and /mine\n[3] child 1 got 42 and /mine\n"));
    EXPECT_THAT(json("beoctl show --json")["ranks"], SizeIs(4));
    EXPECT_THAT(sh("beoctl run -np 2 -ppn 1 ./spawn stay fail"),
                Fails(9, HasSubstr("a child of MPI_Comm_spawn, exited with code 9")));
    ASSERT_THAT(sh("beoctl run -d -np 2 -ppn 1 ./spawn stay"), Prints("3\n"));
    ASSERT_TRUE(log_shows(*this, 3, "child 1"));
    ASSERT_THAT(sh("beoctl kill 3"), Succeeds());
  }
  ASSERT_NO_FATAL_FAILURE(build("dynamic"));
  EXPECT_THAT(sh("beoctl run -np 3 -ppn 1 ./dynamic names"), Prints("found harbour\ngone\n"));
  if (GetParam().has_sessions) {
    EXPECT_THAT(sh("beoctl run -np 3 -ppn 2 ./dynamic session | uniq -c | xargs"),
                Prints("3 session of 3\n"));
  }
  EXPECT_TRUE(nothing_remains());
}

TEST_P(AnyMpi, ItsOwnMpirunReachesTheNodesThroughTheAgents) {
  if (!GetParam().has_mpirun) GTEST_SKIP() << "skipped: " << GetParam().name << " has no mpirun";
  ASSERT_NO_FATAL_FAILURE(build("ring"));
  for (const char* node : {"node1", "node2", "node3"})
    ASSERT_THAT(root_on(node, "kill $(</run/sshd.pid)"), Succeeds());
  write("batch", "#!/bin/sh\nmpirun -n 6 ./ring\n");
  const std::string mpirun =
      GetParam().is_debians ? "/usr/bin/mpirun." + GetParam().name : "/mirror/mpi/bin/mpirun";
  for (const std::string& how : {std::string("--script ./batch"), "--mpi " + mpirun + " ./ring"})
    EXPECT_THAT(sh("beoctl run -w node1:4,node2:2 " + how),
                Prints(HasSubstr("rank 5 of 6 on node2")))
        << how;
  EXPECT_TRUE(nothing_remains());
}

}  // namespace
}  // namespace beo::testing
