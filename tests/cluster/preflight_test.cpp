#include "tests/cluster/harness/findings.h"

namespace beo::testing {
namespace {

using Preflight = Hosts;
using LocalPreflight = Local;

constexpr const char* build_with_library = R"(mkdir -p $lib
    echo 'int f(void) { return 0; }' | cc -shared -xc - -o $lib/$name -Wl,-soname,$name $flags
    echo 'int f(void); int main(void) { return f(); }' | cc -xc - -xnone $lib/$name -Wl,-rpath,$lib -o needy)";

TEST_F(Preflight, AFileThatIsNotTheHeadsStopsEveryRank) {
  write("program", "#!/bin/sh\ntouch started\n");
  ASSERT_THAT(sh("mkdir data && seq 100000 >data/input && sed s/^1$/2/ data/input >other && cp "
                 "program old && echo >>old"),
              Succeeds());
  for (const char* node : {"node1", "node3"})
    ASSERT_THAT(root_on(node, "cd /mirror/breca/work && mount --bind old program"), Succeeds());
  const Result refused = sh("beoctl run ./program");
  EXPECT_THAT(refused,
              Fails(125, HasSubstr("./program on node[1,3] is not the file that the head has")));
  EXPECT_THAT(lines(refused.err), SizeIs(2));

  ASSERT_THAT(root_on("node1", "cd /mirror/breca/work && mount --bind other data/input"),
              Succeeds());
  ASSERT_THAT(root_on("node2", "mount -t tmpfs tmpfs /mirror/breca/work/data"), Succeeds());
  for (const std::string argument : {"data/input", "--in=data/input"}) {
    EXPECT_THAT(sh("beoctl run sh -c 'touch started' " + argument),
                Fails(125, AllOf(HasSubstr("data/input on node1 is not the file"),
                                 HasSubstr("data/input exists on the head, but not on node2"))));
  }
  EXPECT_THAT(sh("test -e started"), Exits(1));
  EXPECT_THAT(sh("beoctl run --no-check true data/input"), Succeeds());
  EXPECT_THAT(sh("ln -s /etc/hostname own && mkfifo fifo && beoctl run true own fifo /etc/hostname "
                 ". '' absent"),
              Succeeds());
}

TEST_F(Preflight, ALibraryThatIsMissingOrTooOldIsNamed) {
  ASSERT_THAT(sh("echo 'NEW { global: f; };' >new.map; echo 'OLD { global: f; };' >old.map"),
              Succeeds());
  const auto build_on = [&](const std::string& host, const std::string& map) {
    return sh_on(host, "lib=/tmp/lib name=libf.so.1 flags=-Wl,--version-script=" + map + "\n" +
                           build_with_library);
  };
  ASSERT_THAT(build_on("node3", "old.map"), Succeeds());
  ASSERT_THAT(build_on("head", "new.map"), Succeeds());
  EXPECT_THAT(
      sh("beoctl run ./needy"),
      Fails(127,
            AllOf(HasSubstr("needs libf.so.1, which is not found on node[1-2]"),
                  HasSubstr("the head has it in /tmp/lib"),
                  HasSubstr("/tmp/lib/libf.so.1 is too old on node3: ./needy needs version NEW"))));
  EXPECT_THAT(sh("mv /tmp/lib . && LD_LIBRARY_PATH=$PWD/lib beoctl run ./needy"), Succeeds());
}

TEST_F(Preflight, ThePortRangeIsAllThatAFirewallNeedsToOpen) {
  configure("60s", "[network]\nport_range = '20000-20011'\n");
  for (const char* host : {"head", "node1", "node2", "node3"})
    ASSERT_THAT(
        root_on(host,
                firewall("iif eth0 ct state new tcp dport != { 22, 7477, 20000-20011 } drop")),
        Succeeds());
  EXPECT_THAT(findings_of(*this, "doctor"), IsEmpty());
  EXPECT_THAT(sh_on("node1", "ss -Htan sport = :20011"), Prints(""));
  EXPECT_THAT(sh("for i in {1..5}; do beoctl run -np 11 ./ring; done | grep -c 'sum 55'"),
              Prints("55\n"));
  EXPECT_THAT(sh("beoctl run -np 12 -w node1 ./ring"),
              Fails(125, HasSubstr("too narrow for 12 ranks on node1")));
  Process squatter = start_on(
      "node2",
      "exec python3 -uc 'import socket; s = [socket.socket() for _ in range(12)]; [x.setsockopt(1, "
      "2, 1) or x.bind((\"\", 20000 + i)) for i, x in enumerate(s)]; print(1); input()'");
  ASSERT_TRUE(squatter.await_output("1"));
  EXPECT_THAT(sh("beoctl run -np 2 -w node2 ./ring"), Fails(125, HasSubstr("too few ports")));
}

TEST_F(Preflight, ASignalThatTheNodeExplainsIsExplained) {
  ASSERT_THAT(root_on("node1",
                      "sed -E '/^(flags|Features)/s/ (popcnt|asimd)\\b//' /proc/cpuinfo >/tmp/cpu "
                      "&& mount --bind /tmp/cpu /proc/cpuinfo"),
              Succeeds());
  EXPECT_THAT(sh("beoctl run -np 1 -w node1 sh -c 'kill -ILL $$'"),
              Fails(132, HasSubstr("the CPU of node1 lacks what the head's has")));
  EXPECT_THAT(sh("beoctl run -np 1 -w node2 sh -c 'kill -ILL $$'"),
              Fails(132, Not(HasSubstr("lacks"))));

  ASSERT_THAT(root_on("node2", "mount -o remount,size=1m /dev/shm"), Succeeds());
  write("fill",
        "#!/usr/bin/python3\nimport mmap, tempfile\nf = "
        "tempfile.TemporaryFile(dir='/dev/shm')\nf.truncate(1 << 22)\n"
        "mmap.mmap(f.fileno(), 0).write(bytes(1 << 22))\n");
  EXPECT_THAT(sh("beoctl run -np 1 -w node2 ./fill"),
              Fails(135, HasSubstr("/dev/shm on node2 has only")));

  ASSERT_THAT(sh_on("node3",
                    "for name in beod beo-step; do pgrep -x $name | xargs -rn1 prlimit "
                    "--stack=1048576 --pid; done"),
              Succeeds());
  ASSERT_THAT(
      sh("echo 'int main(void) { volatile char a[4 << 20]; return a[0] = 0; }' | cc -xc - -o deep"),
      Succeeds());
  EXPECT_THAT(sh("beoctl run -np 2 -w 'node[2-3]' ./deep"),
              Fails(139, HasSubstr("the stack is limited to 1.0M on node3")));

  EXPECT_THAT(findings_of(*this, "doctor"),
              ::testing::IsSupersetOf({Found("warning cpu node1"), Found("warning space.shm node2"),
                                       Found("warning limits node3", "stack")}));
}

TEST_F(LocalPreflight, AProgramForAnotherMachineOrMpiIsRefused) {
  ASSERT_THAT(
      sh(R"(cp ring foreign && printf '\x16' | dd of=foreign bs=1 seek=18 conv=notrunc status=none)"),
      Succeeds());
  EXPECT_THAT(
      sh("beoctl run ./foreign"),
      Fails(126, HasSubstr("is built for 64-bit ELF machine 22, which cannot run on local[1-3]")));
  ASSERT_THAT(sh("echo 'int main(void) {}' | cc -xc - -Wl,--dynamic-linker=/nix/ld.so -o lost"),
              Succeeds());
  EXPECT_THAT(sh("beoctl run ./lost"), Fails(127, HasSubstr("needs the loader /nix/ld.so")));

  ASSERT_THAT(sh(std::string("lib=$PWD/lib name=libmpi.so.40\n") + build_with_library), Succeeds());
  EXPECT_THAT(sh("beoctl run --mpi /usr/bin/mpirun.mpich -np 2 ./needy"),
              Fails(125, AllOf(HasSubstr("uses Open MPI"), HasSubstr("mpicc.mpich"))));
  EXPECT_THAT(sh("beoctl run --mpi mpich -np 2 ./needy && beoctl run --no-mpi -np 2 ./needy"),
              Succeeds());

  ASSERT_THAT(
      sh(std::string(
             "cc -shared -xc /dev/null -o lib/libpmix.so.2; lib=$PWD/lib name=libmpich.so.12\n"
             "flags=\"-xnone -Wl,--no-as-needed $lib/libpmix.so.2\"\n") +
         build_with_library),
      Succeeds());
  EXPECT_THAT(sh("beoctl run --mpi /usr/bin/mpirun.mpich -np 2 ./needy"),
              Fails(125, HasSubstr("speaks only PMIx")));
}

TEST_F(LocalPreflight, AMachinefileGivenAsTheProgramIsRecognised) {
  write("hosts", "local1:4\nlocal2:4\n");
  EXPECT_THAT(sh("beoctl run -np 2 hosts ./ring"),
              Fails(127, HasSubstr("beoctl run -f hosts PROGRAM")));
  EXPECT_THAT(sh("beoctl run -np 2 ./hosts ./ring"), Fails(126, HasSubstr("is a machinefile")));
  EXPECT_THAT(sh("chmod +x hosts; beoctl run -np 2 ./hosts ./ring"),
              Fails(126, HasSubstr("is a machinefile")));
  EXPECT_THAT(sh("printf 'true\\nhostname\\n' >hosts; beoctl run -np 1 ./hosts"), Succeeds());
  EXPECT_THAT(sh("printf 'make\\nls\\n' >hostname.sh; beoctl run ./hostname.sh"),
              Fails(126, HasSubstr("chmod +x")));
}

TEST_F(LocalPreflight, FollowsEnvInAScriptsFirstLine) {
  write("script", "#!/usr/bin/env sh -e\n");
  EXPECT_THAT(sh("beoctl run ./script"), Fails(127, HasSubstr("env -S")));
  write("script", "#!/usr/bin/env -S absent -e\n");
  EXPECT_THAT(sh("beoctl run ./script"), Fails(127, HasSubstr("needs absent")));
  write("script", "#!/usr/bin/env -S A=1 sh -e\necho $A\n");
  EXPECT_THAT(sh("beoctl run -np 1 ./script"), Prints("1\n"));
}

TEST_F(LocalPreflight, AProgramThatIsBusyOrRewrittenIsExplained) {
  ASSERT_THAT(sh("cp /bin/echo busy"), Succeeds());
  EXPECT_THAT(sh("exec 3>>busy; beoctl run --no-mpi ./busy 3>&-"),
              Fails(126, HasSubstr("Text file busy")));
  write("rebuilt", "#!/bin/sh\nsleep 0.05; echo >>$0; kill -BUS $$\n");
  EXPECT_THAT(sh("beoctl run -np 1 ./rebuilt"),
              Fails(135, HasSubstr("./rebuilt was rewritten while it ran")));
}

}  // namespace
}  // namespace beo::testing
