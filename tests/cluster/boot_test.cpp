// `up --boot`, under a real systemd. node1 is the head of a cluster with node2.
#include "tests/cluster/harness/clusters.h"

#include "lib/base/text.h"

namespace beo::testing {
namespace {

using NoSystemd = Testbed;

class Boot : public Testbed {
 protected:
  [[nodiscard]] int node_count() const override { return 2; }

  void SetUp() override {
    Testbed::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    for (const char* node : {"node1", "node2"}) {
      const Result converted = nfs({"convert", node, "systemd"});
      if (converted.code == testbed_not_permitted) GTEST_SKIP() << "skipped: " << converted.err;
      ASSERT_THAT(converted, Succeeds());
    }
    ASSERT_THAT(sh("cp -rL /opt/beo '../my beo'"), Succeeds());
  }

  Result as_breca(const std::string& node, const std::string& command) {
    return sh("ssh " + node + " " + shell_quote("PATH=~/'my beo/bin':$PATH; cd work; " + command),
              120s);
  }

  // Breca stays logged out.
  Result as_root(const std::string& node, const std::string& command) {
    return sh("ssh -o ServerAliveInterval=5 root@" + node + " " + shell_quote(command));
  }
};

TEST_F(Boot, TheClusterReturnsWithNobodyLoggedInAndARestartKillsNoJob) {
  ASSERT_THAT(as_breca("node1", "beoctl node add node2 && beoctl up --boot"), Succeeds());
  // Then only its unit can start node2's agent.
  ASSERT_THAT(sh("cp ../.ssh/id_ed25519.pub ../.ssh/authorized_keys"), Succeeds());
  for (const char* node : {"node2", "node1"})
    ASSERT_THAT(
        as_root(node, "touch /run/before; systemd-run -q --on-active=1 systemctl reboot -ff"),
        Succeeds());
  for (const char* node : {"node2", "node1"})
    ASSERT_TRUE(eventually([&] { return as_root(node, "test ! -e /run/before").code == 0; }, 90s));

  ASSERT_TRUE(eventually(
      [&] {
        return as_root("node1",
                       "awk '/started on port/ { n++ } n > 1' "
                       "/var/tmp/beo-*/controller/controller.log | grep 'node2 is up'")
                   .code == 0;
      },
      90s));
  for (const auto& [node, unit] :
       {std::pair("node1", "beo-controller"), std::pair("node2", "beo-agent")})
    ASSERT_THAT(as_root(node, "cat /proc/$(pgrep -x beod | head -1)/cgroup"),
                Prints(HasSubstr(unit)));

  write("waiter", "#!/bin/sh\necho $BEO_NODE waits; until [ -e /tmp/go ]; do sleep 0.5; done\n");
  ASSERT_THAT(as_breca("node1", "beoctl run -d --no-mpi -N 2 ./waiter"), Prints("1\n"));
  ASSERT_TRUE(
      eventually([&] { return as_breca("node1", "beoctl logs | wc -l").out == "2\n"; }, 90s));
  for (const char* node : {"node1", "node2"}) {
    const std::string daemon = "pgrep -f '^beod " +
                               std::string(node == std::string("node1") ? "controller" : "agent") +
                               "'";
    const std::string before = as_root(node, daemon).out;
    ASSERT_THAT(as_breca(node, "systemctl --user restart 'beo-*'"), Succeeds());
    EXPECT_TRUE(eventually([&] {
      const Result now = as_root(node, daemon);
      return now.code == 0 && now.out != before;
    }));
  }
  for (const char* node : {"node1", "node2"})
    ASSERT_THAT(as_root(node, "touch /tmp/go"), Succeeds());
  EXPECT_THAT(as_breca("node1", "beoctl wait 1"), Succeeds());

  // Under its unit, node2's agent has a cgroup delegated.
  write("hog",
        "#!/bin/sh\ncat /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/memory.max; head -c 60M "
        "/dev/zero | tail\n");
  const Result hog = as_breca("node1", "beoctl run --no-mpi -w node2 --mem 20M ./hog");
  EXPECT_THAT(hog, Fails(137, HasSubstr("went over its --mem of 20M")));
  EXPECT_EQ(hog.out, "20971520\n");
  EXPECT_THAT(as_root("node2", "find /sys/fs/cgroup -name 'beo-step*'"), Prints(""));

  EXPECT_THAT(as_breca("node1", "beoctl up --no-boot >&2; find ~/.config/systemd -name 'beo*'"),
              Prints(""));
}

TEST_F(Boot, TheInstalledUnitsServeOnlyWhereTheyBelong) {
  ASSERT_THAT(as_breca("node1", "beoctl node add node2 && beoctl down"), Succeeds());
  ASSERT_THAT(sh("cp ../.ssh/id_ed25519.pub ../.ssh/authorized_keys && install -Dt "
                 "../.config/systemd/user -m 644 '../my beo'/lib/systemd/user/*"),
              Succeeds());
  for (const char* node : {"node1", "node2"}) {
    ASSERT_THAT(as_root(node,
                        "mount -t tmpfs tmpfs /usr/local/bin && loginctl enable-linger breca && "
                        "ln -s '/mirror/breca/my beo/bin/beoctl' /usr/local/bin/"),
                Succeeds());
    ASSERT_THAT(as_breca(node, "systemctl --user enable --now beo-controller"), Succeeds());
  }
  ASSERT_THAT(as_breca("node2", "systemctl --user start beo-agent"), Succeeds());
  const auto is_in_state = [&](const std::string& node, const std::string& unit,
                               const std::string& state) {
    return eventually(
        [&] { return as_breca(node, "systemctl --user is-active " + unit).out == state + "\n"; });
  };
  EXPECT_TRUE(is_in_state("node2", "beo-controller", "inactive"));
  EXPECT_THAT(as_breca("node1", "beoctl run --no-mpi -w node2 hostname"), Prints("node2\n"));
  EXPECT_TRUE(is_in_state("node1", "beo-controller", "active"));
  EXPECT_TRUE(is_in_state("node2", "beo-agent", "active"));
}

TEST_F(NoSystemd, BootSaysWhatToDoInstead) {
  EXPECT_THAT(sh("beoctl up --boot"), Fails(1, HasSubstr("@reboot /opt/beo/bin/beoctl up")));
  EXPECT_THAT(sh("ls ../.config/systemd"), Exits(2));
}

}  // namespace
}  // namespace beo::testing
