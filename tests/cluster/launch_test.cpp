// What ranks are given, where they run, and how their failures are reported.
#include "tests/cluster/harness/clusters.h"

namespace beo::testing {
namespace {

using Launching = Hosts;
using LocalLaunch = Local;
using Binding = Practice;

constexpr const char* where = " sh -c 'echo $BEO_RANK $BEO_NODE' | sort -n | tr '\\n' ,";

TEST_F(Launching, RingFinishesEveryTime) {
  EXPECT_THAT(sh("set -e; for i in $(seq 100); do beoctl run -np 11 -t 60s ./ring; done >out; grep "
                 "-c 'sum 55' out",
                 280s),
              Prints("1100\n"));
}

TEST_F(Launching, AScriptThatLoadsMpiAtRunTimeFinishesEveryTime) {
  write("../.profile", "PATH=$HOME/torch/bin:$PATH\n");
  ASSERT_THAT(sh("mkdir -p ../torch/bin && mv th ../torch/bin"), Succeeds());
  EXPECT_THAT(
      sh(". ../.profile; set -e; for i in $(seq 20); do beoctl run -np 11 -t 60s th ring.lua; "
         "done >out; grep -c 'sum 55' out",
         280s),
      Prints("220\n"));
}

TEST_F(Launching, NeedsNoLauncherNoSshAndNoPortOnTheHead) {
  for (const char* host : {"head", "node1", "node2", "node3"}) {
    ASSERT_THAT(root_on(host,
                        "kill $(</run/sshd.pid); for file in /usr/bin/{*hydra*,orte*}; do "
                        "mount --bind /dev/null $file; done"),
                Succeeds());
  }
  ASSERT_THAT(sh("beoctl run -d -np 11 ./count"), Succeeds());
  ASSERT_TRUE(log_shows(*this, 1, "rank 10 line 2"));
  EXPECT_THAT(sh("ss -Hltn | grep -v :7477").out, "");
  EXPECT_THAT(sh_on("node3", "ss -Hltnp | grep beo-").out, "");
  EXPECT_TRUE(eventually([&] { return job_processes_on("head").empty(); }));
  EXPECT_THAT(job_processes_on("node1"), SizeIs(5));  // the step and its ranks
  EXPECT_THAT(json("beoctl show --json")["machinefile"].get<std::string>(),
              ::testing::MatchesRegex("node.:4\nnode.:4\nnode.:3\n"));
  ASSERT_THAT(sh("touch stop; beoctl wait"), Succeeds());
  EXPECT_TRUE(nothing_remains());
}

TEST_F(Launching, IsNotMisledByNamesOrADockerBridge) {
  ASSERT_THAT(sh("beoctl node resume head"), Succeeds());
  for (const char* host : {"head", "node1", "node2", "node3"}) {
    const std::string hosts = host == std::string("head") ? "" : "127.0.1.1 $(hostname)";
    ASSERT_THAT(root_on(host, "echo " + hosts + R"( >/etc/hosts
        ip link add docker0 type veth peer name docker1 && ip addr add 172.17.0.1/16 dev docker0 &&
        ip link set docker0 up && ip link set docker1 up)"),
                Succeeds());
  }
  EXPECT_THAT(sh("beoctl run -np 4 -ppn 1 ./ring | grep -c 'sum 6'"), Prints("4\n"));
  EXPECT_THAT(sh("beoctl run -ppn 1 printenv UCX_NET_DEVICES"), Prints("eth0\neth0\neth0\neth0\n"));
  EXPECT_THAT(sh("UCX_NET_DEVICES=mine beoctl run -np 1 printenv UCX_NET_DEVICES"),
              Prints("mine\n"));
}

TEST_F(Launching, TheConfiguredSubnetCarriesMpi) {
  configure("60s", "[network]\nsubnet = \"10.88.0.0/24\"\n");
  ASSERT_THAT(root_on("node1",
                      "ip link add fast0 type veth peer name fast1 && ip link set fast0 up && "
                      "ip addr add 10.88.0.1/24 dev fast0"),
              Succeeds());
  EXPECT_THAT(sh("beoctl run -np 1 -w node1 printenv UCX_NET_DEVICES"), Prints("fast0\n"));
  EXPECT_THAT(sh("beoctl run -ppn 1 true"),
              Fails(125, HasSubstr("no address in 10.88.0.0/24 on node[2-3]")));
}

TEST_F(Launching, NoRankStartsUnlessEveryNodeCan) {
  write("program", "#!/bin/sh\ntouch /mirror/breca/work/started\n");
  ASSERT_THAT(sh_on("node1", "cp /mirror/breca/work/program /tmp"), Succeeds());
  EXPECT_THAT(sh("beoctl run /tmp/program"),
              Fails(127, HasSubstr("not started: /tmp/program does not exist on node[2-3]")));
  EXPECT_THAT(sh("mkdir /tmp/here && cd /tmp/here && beoctl run true"),
              Fails(125, HasSubstr("the directory /tmp/here does not exist on node[1-3]")));
  EXPECT_THAT(sh("test -e started"), Exits(1));
}

struct Failure {
  const char* how;
  int code;
  const char* words;
};

void PrintTo(const Failure& failure, std::ostream* stream) { *stream << failure.how; }

class FirstFailure : public Hosts, public ::testing::WithParamInterface<Failure> {};

TEST_P(FirstFailure, IsNamedWithItsLastWords) {
  for (const auto& [rank, node] :
       {std::pair("0", "node1"), std::pair("3", "node2"), std::pair("4", "node3")}) {
    const Result result =
        sh(std::string("beoctl run -np 6 -ppn 2 ./fail ") + GetParam().how + " " + rank);
    EXPECT_THAT(result,
                Fails(GetParam().code, AllOf(HasSubstr(std::string("failed: rank ") + rank +
                                                       " on " + node + " " + GetParam().words),
                                             HasSubstr("| these are my last words"))));
    EXPECT_THAT(result.out, Not(HasSubstr("returned")));
    const auto failure = json("beoctl show --json")["first_failure"];
    EXPECT_EQ(failure["rank"].dump(), rank);
    EXPECT_EQ(failure["node"], node);
  }
  EXPECT_TRUE(nothing_remains());
}

INSTANTIATE_TEST_SUITE_P(
    Ways, FirstFailure,
    ::testing::Values(Failure{"early", 3, "exited with code 3"},
                      Failure{"early-zero", 1, "exited with code 0 without calling MPI_Init"},
                      Failure{"abort", 7, "called MPI_Abort with code 7"},
                      Failure{"bad-rank", 6, "was aborted by an MPI error"},
                      Failure{"segv", 139, "was killed by signal 11"},
                      Failure{"kill", 137, "was killed by signal 9"},
                      Failure{"exit", 4, "exited with code 4 without calling MPI_Finalize"},
                      Failure{"leave", 1, "exited with code 0 without calling MPI_Finalize"}));

TEST_F(LocalLaunch, TheExampleLearns) {
  EXPECT_THAT(sh("beoctl run -np 11 ./easgd"), Prints(HasSubstr("loss")));
}

TEST_F(LocalLaunch, AFailureAfterFinalizeLetsTheOthersSaveTheirResults) {
  ASSERT_THAT(sh("beoctl run -d -np 2 -ppn 1 ./fail late 1"), Succeeds());
  ASSERT_TRUE(eventually([&] { return json("beoctl show --json")["ranks"][1]["exit_code"] == 5; }));
  // Lets more time pass than it takes to end a job for a failure.
  ASSERT_THAT(sh("beoctl run -np 2 ./fail early 1"), Exits(3));
  EXPECT_THAT(sh("touch stop; beoctl wait 1"),
              Fails(5, HasSubstr("rank 1 on local2 exited with code 5")));
  EXPECT_THAT(sh("beoctl logs 1"), Prints("rank 0 saved its results\n"));
}

TEST_F(LocalLaunch, BadPmiInputFailsThatJobAndNoOther) {
  ASSERT_THAT(sh("beoctl run -d -np 3 -ppn 1 ./count"), Succeeds());
  for (const auto& [input, words] :
       {std::pair("echo hello", "sent a malformed PMI request: \"hello\""),
        {"head -c 9000000 /dev/zero", "sent a PMI request of more than 1"},
        {"echo cmd=init pmi_version=1; yes cmd=get_maxes", "keeps sending PMI requests"}}) {
    write("babble", std::string("#!/bin/bash\n[ $BEO_RANK = 0 ] || { ") + input +
                        "; } >&$PMI_FD\nexec sleep 1000\n");
    EXPECT_THAT(sh("beoctl run -np 2 -ppn 1 ./babble"),
                Fails(1, ::testing::ContainsRegex(std::string("rank 1 on local. ") + words)));
  }
  EXPECT_THAT(sh("touch stop; beoctl wait 1"), Succeeds());
}

TEST_F(LocalLaunch, MpiexecTimeoutIsATimeLimitUnlessOneIsGiven) {
  EXPECT_THAT(sh("MPIEXEC_TIMEOUT=1 beoctl run -np 2 sleep 1000"),
              Fails(124, HasSubstr("time limit of 1s")));
  EXPECT_THAT(sh("MPIEXEC_TIMEOUT=1000 beoctl run -t 1s -np 2 sleep 1000"), Exits(124));
  EXPECT_THAT(sh("MPIEXEC_TIMEOUT=-1 beoctl run -np 1 true"), Succeeds());
  EXPECT_THAT(sh("MPIEXEC_TIMEOUT=soon beoctl run true").err, HasSubstr("number of seconds"));
}

TEST_F(LocalLaunch, ACrashInsideTheLibraryIsBlamedLast) {
  EXPECT_THAT(sh("UCX_HANDLE_ERRORS=none beoctl run -np 2 ./crash"),
              Fails(4, HasSubstr("failed: rank 1")));
}

TEST_F(LocalLaunch, ArgumentsArriveByteForByte) {
  EXPECT_THAT(
      sh(R"(beoctl run -np 1 printf '<%s>' : '' ' a  b' '$HOME' '"' -np -- '[1,2]' $'\xff\n' --help)"),
      Prints("<:><>< a  b><$HOME><\"><-np><--><[1,2]><\xff\n><--help>"));
  EXPECT_THAT(sh("beoctl run -np 1 sh -c 'echo $#' sh $(seq 5000)"), Prints("5000\n"));
}

TEST_F(LocalLaunch, RanksGetTheCallersDirectoryEnvironmentUmaskAndLimits) {
  EXPECT_THAT(sh(R"(mkdir 'a b' && cd 'a b' && umask 027 && ulimit -n 300 && ulimit -Ss 4000 &&
      ODD=$'x\n\xff=y' beoctl run -np 1 -e 'MORE=[1, 2]' bash -c 'pwd; umask; ulimit -n; ulimit -s; echo "$ODD$MORE"')"),
              Prints(work() + "/a b\n0027\n300\n4000\nx\n\xff=y[1, 2]\n"));
  EXPECT_THAT(sh("beoctl run -np 1 -wdir / pwd"), Prints("/\n"));
  EXPECT_THAT(sh("beoctl run -np 1 ls /proc/self/fd"), Prints("0\n1\n2\n3\n63\n"));
  EXPECT_THAT(sh("trap '' INT; beoctl run -np 1 grep -E 'Sig(Ign|Blk)' /proc/self/status | grep -c "
                 "0000000000000000"),
              Prints("2\n"));
}

TEST_F(LocalLaunch, VariablesOfOneHostStayThere) {
  const Result result =
      sh("export HOSTNAME DISPLAY=:0 SSH_TTY=x XDG_RUNTIME_DIR=/x CUDA_VISIBLE_DEVICES=1; beoctl "
         "run -np 1 env");
  ASSERT_THAT(result, Prints(HasSubstr("BEO_RANK=0")));
  for (const char* name : {"HOSTNAME=", "DISPLAY=", "SSH_", "XDG_RUNTIME_DIR=", "CUDA_"}) {
    EXPECT_THAT(lines(result.out), Each(Not(::testing::StartsWith(name))));
  }
  EXPECT_THAT(sh("beoctl run -np 1 -e CUDA_VISIBLE_DEVICES=1 printenv CUDA_VISIBLE_DEVICES"),
              Prints("1\n"));
  EXPECT_THAT(sh("beoctl run -np 6 sh -c 'echo $BEO_JOB_ID $BEO_RANK $BEO_SIZE $BEO_LOCAL_RANK "
                 "$BEO_NODE' | sort | tail -1"),
              Prints("3 5 6 1 local2\n"));
}

TEST_F(LocalLaunch, ThreadCountsFollowTheCoresUnlessTheUserChose) {
  const std::string counts = " printenv OMP_NUM_THREADS OPENBLAS_NUM_THREADS MKL_NUM_THREADS";
  EXPECT_THAT(sh("beoctl run -np 1" + counts), Prints("1\n1\n1\n"));
  EXPECT_THAT(sh("MKL_NUM_THREADS=7 beoctl run -np 1 -c 3" + counts), Prints("3\n3\n7\n"));
  EXPECT_THAT(sh("OMP_NUM_THREADS=5 beoctl run -np 1" + counts), Prints("5\n5\n5\n"));
}

TEST_F(LocalLaunch, TheCureCanBeTurnedOff) {
  EXPECT_THAT(sh("beoctl run -np 1 printenv BEO_FINALIZE_CURE"), Exits(1));
  write("../.config/beo/beo.toml", "[mpi]\nfinalize_cure = false\n");
  EXPECT_THAT(sh("beoctl run -np 1 printenv BEO_FINALIZE_CURE"), Prints("0\n"));
}

TEST_F(LocalLaunch, AProgramThatCannotRunExitsAsInAShell) {
  write("plain", "text");
  write("windows", "#!/bin/sh\r\necho hi\r\n");
  EXPECT_THAT(sh("beoctl run ring"), Fails(127, HasSubstr("write ./ring")));
  EXPECT_THAT(sh("beoctl run ./plain"), Fails(126, HasSubstr("chmod +x")));
  EXPECT_THAT(sh("beoctl run ./windows"), Fails(126, HasSubstr("Windows line endings")));
  write("indirect", "#!/usr/bin/env nosuch\n");
  EXPECT_THAT(sh("beoctl run ./indirect"),
              Fails(127, HasSubstr("not started: ./indirect needs nosuch")));
  EXPECT_THAT(sh("beoctl run --no-check -np 1 ./absent"),
              Fails(127, HasSubstr("cannot run ./absent")));
}

TEST_F(LocalLaunch, FlagsAndMachinefilesPlaceAsMpirunWould) {
  EXPECT_THAT(sh("beoctl run true; beoctl show --json | grep -c '\"rank\"'"), Prints("12\n"));
  EXPECT_THAT(sh(std::string("beoctl run -n 3 -N 2 -x local1") + where),
              Prints("0 local2,1 local2,2 local3,"));
  EXPECT_THAT(sh(std::string("beoctl run -np 2 -hosts local3,local1") + where),
              Prints("0 local3,1 local1,"));
  EXPECT_THAT(sh(std::string("beoctl run -hosts local3:1,local1:2") + where),
              Prints("0 local3,1 local1,2 local1,"));
  write("hosts", "local2:2 # two\nlocal1.local\n");
  EXPECT_THAT(sh(std::string("beoctl run -machinefile hosts -np 5") + where),
              Prints("0 local2,1 local2,2 local1,3 local2,4 local2,"));
  EXPECT_THAT(sh("beoctl run -f hosts -np 7 ./ring | grep -c 'sum 21'"), Prints("7\n"));
  EXPECT_THAT(sh("beoctl run --dry-run -np 5 ./ring"), Prints(HasSubstr("local1:4\nlocal2:1\n")));
}

TEST_F(LocalLaunch, AMachinefileThatCannotBeHonouredIsRefused) {
  for (const auto& [line, words] :
       {std::pair("local1:0", "hosts:1"), std::pair("fe80::1", "IPv6"),
        std::pair("alice@local1", "not as alice"), std::pair("local9", "not a node"),
        std::pair("local1 slots=1 max_slots=2", "allows 2")}) {
    write("hosts", line);
    EXPECT_THAT(sh("beoctl run -f hosts -np 3 true"), Fails(125, HasSubstr(words)));
  }
  EXPECT_EQ(json("beoctl jobs -a --json").size(), 0);
}

TEST_F(LocalLaunch, AJobThatDoesNotFitWaitsItsTurn) {
  ASSERT_THAT(sh("beoctl run -d -np 10 sleep 1000"), Succeeds());
  Process waiting = start("beoctl run -np 3 echo ran");
  ASSERT_TRUE(waiting.await_output("job 2 is queued: waiting for 3 slots; 2 of 12 are free"));
  EXPECT_THAT(sh("beoctl run -d -np 1 true"), Fails(0, HasSubstr("behind job 2")));
  EXPECT_THAT(sh("beoctl run --oversubscribe -np 3 true"), Succeeds());
  ASSERT_THAT(sh("beoctl kill 1"), Succeeds());
  EXPECT_THAT(waiting.wait(), Prints("ran\nran\nran\n"));
  const Result crowded = sh("beoctl wait 3 && beoctl run -np 13 true");
  EXPECT_THAT(crowded, Succeeds());
  EXPECT_THAT(lines(crowded.err), ElementsAre(HasSubstr("13 ranks on 12 slots")));
}

TEST_F(LocalLaunch, ADrainedNodeTakesNoJobUntilItIsResumed) {
  ASSERT_THAT(sh("beoctl node drain local1"), Succeeds());
  EXPECT_THAT(sh("beoctl run -d -w local1 true"), Fails(0, HasSubstr("local1 is drained")));
  EXPECT_THAT(sh(std::string("beoctl run -ppn 1") + where), Prints("0 local2,1 local3,"));
  EXPECT_THAT(sh("beoctl node resume local1 && beoctl wait 1"), Succeeds());
}

TEST_F(Binding, TwoJobsNeverGetTheSameCore) {
  if (json("beoctl up >&2; beoctl nodes --json")[0]["cores"] < 2) GTEST_SKIP() << "needs two cores";
  const std::string cpus = "grep Cpus_allowed_list /proc/self/status";
  for (const int job : {1, 2}) {
    ASSERT_THAT(sh("beoctl run -d -np 1 sh -c '" + cpus + "; exec sleep 1000'"), Succeeds());
    ASSERT_TRUE(log_shows(*this, job, "Cpus"));
  }
  const std::set<std::string> masks{sh("beoctl logs 1").out, sh("beoctl logs 2").out, sh(cpus).out};
  EXPECT_THAT(masks, SizeIs(3));
  EXPECT_THAT(sh("beoctl kill 1; beoctl run -np 1 --bind none " + cpus), Prints(sh(cpus).out));
  const std::string cpu = json("beoctl show --json 1")["ranks"][0]["cpus"][0].dump();
  write("hosts", "localhost:1 binding=user:" + cpu);
  EXPECT_THAT(sh("beoctl run -f hosts " + cpus), Prints("Cpus_allowed_list:\t" + cpu + "\n"));
}

}  // namespace
}  // namespace beo::testing
