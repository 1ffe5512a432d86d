// Making a cluster and looking after it.
#include "tests/cluster/harness/clusters.h"

namespace beo::testing {
namespace {

using Adding = Testbed;
using Nodes = Hosts;
using OneMachine = Practice;

std::vector<std::string> names_in(const nlohmann::json& nodes) {
  std::vector<std::string> names;
  for (const auto& node : nodes) names.push_back(node["name"]);
  return names;
}

TEST_F(Adding, ThreeCommandsRunAJobWithBeoctlOnTheHeadAlone) {
  ASSERT_THAT(sh_on("node1", "command -v beoctl"), Exits(1));
  ASSERT_THAT(sh("beoctl node add 'node[1-3]'"), Prints("node[1-3]: up\n"));
  const auto nodes = json("beoctl nodes --json");
  ASSERT_THAT(names_in(nodes), ElementsAre("head", "node1", "node2", "node3"));
  EXPECT_EQ(nodes[0]["address"], "10.77.0.10");
  EXPECT_EQ(nodes[2]["address"], "10.77.0.12");
  EXPECT_EQ(nodes[2]["state"], "up");
  EXPECT_EQ(nodes[2]["slots"], nodes[2]["cores"]);
  const Result ring = sh("beoctl run -np 11 ./ring");
  ASSERT_THAT(ring, Succeeds());
  EXPECT_THAT(lines(ring.out), AllOf(SizeIs(11), Each(HasSubstr("sum 55"))));
  // No daemon has a file, its program or its directory on the share.
  for (const char* host : {"head", "node1"}) {
    EXPECT_THAT(sh_on(host, "for p in $(pgrep -x beod); do readlink /proc/$p/{exe,cwd,fd/*}; done"),
                Prints(AllOf(HasSubstr("/var/tmp/beo-"), Not(HasSubstr("/mirror")))));
  }
}

TEST_F(Adding, AFailingHostGetsItsCauseAndStopsNoOther) {
  ASSERT_THAT(root_on("node2", "kill $(cat /run/sshd.pid)"), Succeeds());
  ASSERT_THAT(sh("ssh-keygen -R node3 && cp ../.ssh/known_hosts before"), Succeeds());
  EXPECT_THAT(sh("beoctl node add 'node[1-3]' 'nosuch[1-2]'"),
              Fails(1, AllOf(HasSubstr("node2 not added: the SSH connection was refused"),
                             HasSubstr("node3 not added: its host key is not known"),
                             HasSubstr("nosuch[1-2] not added: no such host name"))));
  EXPECT_THAT(names_in(json("beoctl nodes --json")), ElementsAre("head", "node1"));
  EXPECT_THAT(sh("cmp before ../.ssh/known_hosts"), Succeeds());
}

TEST_F(Adding, NamesAChangedKeyARefusedLoginAndAnOldSystem) {
  ASSERT_THAT(
      sh("ssh-keygen -R node1 && echo node1 $(cat ../.ssh/id_ed25519.pub) >>../.ssh/known_hosts"),
      Succeeds());
  ASSERT_THAT(root_on("node2", "mount -t tmpfs tmpfs /mirror"), Succeeds());
  write("getconf", "#!/bin/sh\necho glibc 2.31\n");
  ASSERT_THAT(root_on("node3", "mount --bind /mirror/breca/work/getconf /usr/bin/getconf"),
              Succeeds());
  const auto results = json("beoctl node add --json 'node[1-3]'");
  EXPECT_THAT(results[0]["error"].dump(), HasSubstr("host key has changed"));
  EXPECT_THAT(results[1]["error"].dump(), HasSubstr("login refused for breca"));
  EXPECT_THAT(results[2]["error"].dump(), HasSubstr("too old: it has glibc 2.31"));
  EXPECT_EQ(json("beoctl status --json")["listen_address"], "127.0.0.1");
}

TEST_F(Adding, NamesAMissingLibraryAFirewallAndAnotherArchitecture) {
  ASSERT_THAT(
      root_on("node1", R"sh(library=$(ldconfig -p | awk '/libhwloc.so.15 /{print $NF; exit}')
      folder=$(dirname "$(realpath "$library")"); mkdir /tmp/upper /tmp/work
      mount -t overlay -o "lowerdir=$folder,upperdir=/tmp/upper,workdir=/tmp/work" overlay "$folder" &&
      rm "$folder"/libhwloc.so*)sh"),
      Succeeds());
  ASSERT_THAT(root_on("head", firewall("ip saddr 10.77.0.12 tcp dport 7477 drop")), Succeeds());
  EXPECT_THAT(sh("beoctl node add 'node[1-2]'"),
              Fails(1, AllOf(HasSubstr("node1 not added: the library libhwloc.so.15 is missing"),
                             HasSubstr("node2 not added: cannot reach the controller"),
                             HasSubstr("ufw allow 7477"))));
  // Byte 18 of an ELF file is its machine: here RISC-V.
  EXPECT_THAT(sh(R"(cp -rL /opt/beo /tmp/other &&
      printf '\363' | dd of=/tmp/other/libexec/beoctl/node/beod bs=1 seek=18 conv=notrunc status=none &&
      /tmp/other/bin/beoctl node add node3)"),
              Fails(1, HasSubstr("node3 not added: another CPU architecture")));
}

// The hosts have no systemd: these are the files by which logind shows, and a stand-in loginctl.
TEST_F(Adding, TurnsOnLingeringOrSaysHow) {
  write("loginctl", "#!/bin/sh\n[ $(hostname) = node1 ] && echo \"$@\" >/tmp/asked\n");
  for (const char* host : {"head", "node1", "node2"}) {
    ASSERT_THAT(root_on(host, R"(mkdir -p /run/systemd/{system,seats} /tmp/upper /tmp/work &&
        cp /mirror/breca/work/loginctl /tmp/upper && chmod 755 /tmp/upper/loginctl &&
        mount -t overlay -o lowerdir=/usr/bin,upperdir=/tmp/upper,workdir=/tmp/work overlay /usr/bin)"),
                Succeeds());
  }
  EXPECT_THAT(sh("beoctl up"), Fails(0, HasSubstr("sudo loginctl enable-linger breca")));
  const auto results = json("beoctl node add --json 'node[1-3]'");
  EXPECT_THAT(sh_on("node1", "cat /tmp/asked"), Prints(HasSubstr("enable-linger breca")));
  EXPECT_THAT(results[0]["notes"].dump(), AllOf(HasSubstr("lingering"), Not(HasSubstr("sudo"))));
  EXPECT_THAT(results[1]["notes"].dump(), HasSubstr("sudo loginctl enable-linger breca"));
  EXPECT_EQ(results[2]["notes"].size(), 0);
}

TEST_F(Adding, ReadsAMachinefileAndSshConfig) {
  write("../.ssh/config", "Host big\n  HostName node3\n");
  write("hosts",
        "\xef\xbb\xbf# mine\r\nlocalhost:3\r\nnode1 slots=6\r\nbreca@node2\r\nbig:5 # note");
  ASSERT_THAT(sh("beoctl node add -f hosts"), Succeeds());
  const auto nodes = json("beoctl nodes --json");
  ASSERT_THAT(names_in(nodes), ElementsAre("head", "big", "node1", "node2"));
  EXPECT_EQ(nodes[0]["slots"], 3);
  EXPECT_EQ(nodes[1]["slots"], 5);
  EXPECT_EQ(nodes[2]["slots"], 6);
  EXPECT_EQ(nodes[3]["slots"], nodes[3]["cores"]);
  EXPECT_THAT(sh("beoctl run -np 1 -w big hostname"), Prints("node3\n"));
  EXPECT_THAT(sh("beoctl node add 10.77.0.11"),
              Fails(1, HasSubstr("in the cluster already, as node1")));
}

TEST_F(Nodes, AddingAgainDisturbsNothing) {
  ASSERT_THAT(sh("beoctl run -d -np 3 -ppn 1 ./count"), Prints("1\n"));
  const std::string agent = sh_on("node1", "pgrep -x beod").out;
  EXPECT_THAT(sh("beoctl node add 'node[1-3]' head"), Prints("head,node[1-3]: up already\n"));
  EXPECT_EQ(sh_on("node1", "pgrep -x beod").out, agent);
  EXPECT_EQ(json("beoctl nodes --json node1")[0]["slots"], 4);
  ASSERT_THAT(sh("touch stop; beoctl wait 1"), Succeeds());
}

TEST_F(Nodes, DownLeavesNoDaemonAndAnyCommandBringsAllBack) {
  ASSERT_THAT(sh("beoctl run -d -J train -np 3 -ppn 1 ./count"), Succeeds());
  EXPECT_THAT(sh("beoctl down"), Fails(1, HasSubstr("job 1 (train) is running")));
  ASSERT_THAT(sh("beoctl down --force"), Succeeds());
  for (const char* host : {"head", "node1", "node2", "node3"}) {
    EXPECT_TRUE(eventually([&] { return processes_on(host).empty(); })) << host;
  }
  EXPECT_EQ(json("beoctl status --json")["running"], false);
  EXPECT_THAT(processes_on("head"), IsEmpty());
  EXPECT_EQ(json("beoctl show --json 1")["state"], "cancelled");
  const Result hosts = sh("beoctl run -ppn 1 hostname");
  EXPECT_THAT(lines(hosts.out), UnorderedElementsAre("node1", "node2", "node3")) << hosts;
}

TEST_F(Nodes, UpFallsBackOnTheUsersKey) {
  ASSERT_THAT(sh("beoctl down && cp ../.ssh/id_ed25519.pub ../.ssh/authorized_keys"), Succeeds());
  EXPECT_THAT(sh("beoctl up"), Prints(HasSubstr("3 nodes up")));
}

TEST_F(Nodes, RemovingStopsTheAgentAndRevokesItsKey) {
  ASSERT_THAT(sh_on("node2", "cp -a /var/tmp/beo-* /var/tmp/saved"), Succeeds());
  ASSERT_THAT(sh("beoctl run -d -np 2 -w 'node[1-2]' ./count"), Succeeds());
  EXPECT_THAT(sh("beoctl node rm node2"), Fails(1, HasSubstr("job 1 (count) is running on node2")));
  EXPECT_THAT(sh("beoctl node rm head"), Fails(1, HasSubstr("drain")));
  ASSERT_THAT(sh("beoctl node rm --force node2"), Succeeds());
  EXPECT_THAT(sh("beoctl wait 1"), Fails(125, HasSubstr("node2 was removed")));
  EXPECT_TRUE(eventually([&] { return processes_on("node2").empty(); }));
  EXPECT_THAT(sh_on("node2", "find /var/tmp -path '/var/tmp/beo-*' -type f"), Prints(""));

  const Process revoked =
      start_on("node2", "exec /var/tmp/saved/programs/*/beod agent /var/tmp/saved/agents/*");
  EXPECT_TRUE(eventually([&] {
    return sh_on("node2", "grep 'key was not accepted' /var/tmp/saved/agents/*/agent.log").code ==
           0;
  }));
  EXPECT_THAT(names_in(json("beoctl nodes --json")), ElementsAre("head", "node1", "node3"));

  ASSERT_THAT(sh("beoctl node rm node1 node3"), Succeeds());
  EXPECT_EQ(json("beoctl status --json")["listen_address"], "127.0.0.1");
  EXPECT_THAT(sh("cmp ../.ssh/id_ed25519.pub ../.ssh/authorized_keys"), Succeeds());
}

TEST_F(Nodes, RemovingAnUnpluggedNodeSaysHowToCleanIt) {
  ASSERT_THAT(sh("beoctl run -d -np 1 -w node2 ./count"), Succeeds());
  ASSERT_TRUE(eventually([&] { return !sh("beoctl logs 1").out.empty(); }));
  unplug("node2");
  const Result removed = sh("beoctl node rm --force node2");
  ASSERT_THAT(removed, Fails(0, HasSubstr("node2 could not be reached")));
  plug("node2");
  ASSERT_THAT(sh(removed.err.substr(removed.err.find("ssh "))), Succeeds());
  EXPECT_TRUE(eventually([&] { return processes_on("node2").empty(); }));
}

TEST_F(Nodes, ANodeNeverHasTwoAgents) {
  const auto agents = [&] { return sh_on("node3", "pgrep -cx beod").out; };
  EXPECT_THAT(sh("beoctl node add guest@node3"),
              Fails(1, HasSubstr("already, for the user breca")));
  ASSERT_THAT(sh("ssh node3 'rm -r /var/tmp/beo-*' && beoctl node add node3"), Succeeds());
  EXPECT_TRUE(eventually([&] { return agents() == "1\n"; }));
  EXPECT_TRUE(eventually([&] { return sh("beoctl run -np 1 -w node3 true").code == 0; }));

  const std::string first = sh_on("node3", "pgrep -x beod").out;
  Process second = start_on("node3",
                            "cp -a /var/tmp/beo-* /var/tmp/copy; exec "
                            "/var/tmp/copy/programs/*/beod agent /var/tmp/copy/agents/*");
  EXPECT_TRUE(eventually([&] { return sh_on("node3", "kill -0 " + first).code != 0; }));
  EXPECT_THAT(sh("beoctl run -np 1 -w node3 true"), Succeeds());
}

TEST_F(Nodes, AnotherUserIsRefusedEvenWithAccessToTheSocket) {
  const std::string socket =
      json("beoctl status --json")["state_dir"].get<std::string>() + "/controller/socket";
  const std::string ask =
      "python3 -c 'import socket; s = socket.socket(socket.AF_UNIX); s.connect(\"" + socket +
      "\"); s.sendall(bytes([4, 0, 0, 0, 8, 1, 24, 1])); print(len(s.recv(99)) > 0 or exit(1))'";
  EXPECT_THAT(sh(ask), Prints("True\n"));
  EXPECT_THAT(guest_on("head", ask), Fails(1, HasSubstr("Permission denied")));
  ASSERT_THAT(sh("s=" + socket + "; chmod a+w $s; chmod a+x ${s%/*} ${s%/*/*}"), Succeeds());
  EXPECT_THAT(guest_on("head", ask), Fails(1, Not(HasSubstr("Permission denied"))));
}

TEST_F(Nodes, PlainMpirunAcceptsTheMachinefile) {
  EXPECT_THAT(sh("beoctl machinefile"), Prints("node1:4\nnode2:4\nnode3:4\n"));
  EXPECT_THAT(sh("beoctl machinefile --format openmpi -w node2"), Prints("node2 slots=4\n"));
  const Result hosts =
      sh("beoctl machinefile -np 3 -w 'node[1-3]' -o hosts && mpirun.mpich -f hosts hostname");
  EXPECT_THAT(lines(hosts.out), UnorderedElementsAre("node1", "node2", "node3")) << hosts;
}

TEST_F(Nodes, SamplesFollowTheLoad) {
  const auto node = [&] { return json("beoctl nodes --json node1")[0]; };
  ASSERT_THAT(sh("beoctl run -d -np 1 -w node1 yes"), Succeeds());
  EXPECT_TRUE(eventually([&] { return node()["network_send_bytes_per_second"] > 1'000'000; }));
  EXPECT_EQ(node()["cpus"].size(), node()["threads"]);
  EXPECT_GT(node()["cpu_percent"], 0);
  EXPECT_GT(node()["memory_bytes"], node()["memory_used_bytes"]);
  EXPECT_EQ(node()["slots_used"], 1);
}

TEST_F(OneMachine, ListensOnLoopbackAloneAndNamesItsLogs) {
  const auto status = json("beoctl up --local 2 --json");
  EXPECT_THAT(sh("ss -Hltnp | grep pid=" + status["pid"].dump() + ", | awk '{print $4}'"),
              Prints("127.0.0.1:" + status["port"].dump() + "\n"));
  EXPECT_THAT(sh("grep -c 'local2 is up' " + status["log"].dump()), Prints("1\n"));
  EXPECT_THAT(sh("test -s " + status["nodes"][1]["log"].dump()), Succeeds());
}

TEST_F(OneMachine, ReportsTheTopologyThatHwlocSees) {
  ASSERT_THAT(sh("HWLOC_SYNTHETIC='pack:2 numa:1 l3:1 core:3 pu:2' beoctl up --local 1"),
              Succeeds());
  const auto topology = json("beoctl topo local1 --json");
  EXPECT_EQ(topology["packages"], 2);
  EXPECT_EQ(topology["numa_nodes"], 2);
  EXPECT_EQ(topology["threads"], 12);
  EXPECT_EQ(json("beoctl nodes --json local1")[0]["slots"], 6);
  EXPECT_THAT(sh("beoctl topo local1"), Prints(HasSubstr("L3")));
  EXPECT_THAT(sh("beoctl topo local1 --xml | grep -c 'type=\"Core\"'"), Prints("6\n"));
  EXPECT_THAT(sh("beoctl topo local7"), Fails(1, HasSubstr("local7 is not a node")));
}

TEST_F(OneMachine, AMistakeInTheConfigurationDoesNotLockAnyoneOut) {
  ASSERT_THAT(sh("beoctl run -d --no-mpi sleep 1000"), Succeeds());
  write("../.config/beo/beo.toml", "[nodes]\n\ndown_afer = \"5s\"\n");
  EXPECT_THAT(sh("beoctl nodes"),
              Fails(1, AllOf(HasSubstr("beo.toml:3"), HasSubstr("down_after"))));
  EXPECT_THAT(sh("beoctl kill 1"), Succeeds());
}

TEST_F(OneMachine, DeletingTheStateLeavesNoProcess) {
  ASSERT_THAT(sh("beoctl run -d -np 2 sh -c 'echo ready; exec sleep 1000'"), Succeeds());
  ASSERT_TRUE(log_shows(*this, 1, "ready\nready"));
  ASSERT_THAT(sh("mv $BEO_STATE_DIR deleted && rm -r deleted"), Succeeds());
  EXPECT_TRUE(eventually([&] { return processes().empty(); }))
      << ::testing::PrintToString(processes());
}

TEST_F(OneMachine, WorksFromAFolderWithAnAwkwardName) {
  const std::string in_it =
      "export BEO_STATE_DIR=\"$BEO_STATE_DIR/a b:c/" + std::string(100, 'x') + "\"; ";
  EXPECT_THAT(sh(in_it + "beoctl up --local 2 >&2 && beoctl run -np 3 -ppn 1 ./ring | wc -l"),
              Prints("3\n"));
  EXPECT_THAT(sh(in_it + "beoctl run -np 1 sh -c 'grep -c libbeo-mpi /proc/$$/maps'"), Succeeds());
  EXPECT_THAT(sh(in_it + "beoctl down"), Succeeds());
}

TEST_F(OneMachine, AWrongCallGetsASuggestionAndStartsNothing) {
  EXPECT_THAT(sh("beoctl ndoes"), Fails(2, HasSubstr("did you mean 'nodes'")));
  EXPECT_THAT(sh("beoctl nodes --jsno"), Fails(2, HasSubstr("did you mean --json")));
  EXPECT_THAT(sh("beoctl node add 'node[1-999999999]'"), Exits(2));
  EXPECT_THAT(sh("beoctl run -np 2000000000 true"), Fails(125, HasSubstr("from 1 to 65536")));
  EXPECT_THAT(sh("beoctl run -x A=1 true"), Fails(125, HasSubstr("-e A=1")));
  EXPECT_THAT(sh("beoctl run -np 2"), Fails(125, HasSubstr("needs PROGRAM")));
  EXPECT_THAT(processes(), IsEmpty());
}

}  // namespace
}  // namespace beo::testing
