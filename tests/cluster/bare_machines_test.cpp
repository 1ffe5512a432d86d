// `node add` where no key works yet, and what follows it: upgrades and other architectures.
#include "tests/cluster/harness/clusters.h"

namespace beo::testing {
namespace {

using Upgrade = Hosts;

size_t times(const std::string& text, const std::string& part) {
  size_t count = 0;
  for (size_t at = 0; (at = text.find(part, at)) != text.npos; ++at) ++count;
  return count;
}

class Bare : public Testbed {
 protected:
  void allow_password(const std::string& host,
                      const std::string& settings = "PasswordAuthentication yes") {
    ASSERT_NO_FATAL_FAILURE(set_password(host, "sesame"));
    restart_sshd(host, settings);
  }

  // sshd takes the first value of each setting.
  void restart_sshd(const std::string& host, const std::string& settings) {
    ASSERT_THAT(root_on(host, "sed -i '1i " + settings +
                                  R"sh(' /etc/ssh/testbed_config; pid=$(</run/sshd.pid)
        kill $pid; while [ -e /proc/$pid ]; do sleep 0.01; done; rm -f /run/sshd.pid
        /usr/sbin/sshd -f /etc/ssh/testbed_config; until [ -s /run/sshd.pid ]; do sleep 0.01; done)sh"),
                Succeeds());
  }
};

TEST_F(Bare, HostKeysAndAPasswordAreAskedForOnceAndNeverAgain) {
  ASSERT_NO_FATAL_FAILURE(allow_password("node1"));
  ASSERT_NO_FATAL_FAILURE(allow_password("node2"));
  ASSERT_NO_FATAL_FAILURE(allow_password("node3", "UsePAM yes"));  // keyboard-interactive alone
  ASSERT_THAT(sh("rm ../.ssh/*; printf '# no newline' >../.ssh/known_hosts"), Succeeds());
  EXPECT_THAT(sh("beoctl node add 'node[1-3]'"), Fails(1, HasSubstr("--accept-new")));

  Process add = start_on_terminal("beoctl node add 'node[1-3]'");
  ASSERT_TRUE(add.await_output("Trust them? [y/N] "));
  const std::string fingerprint =
      root_on("node2", "ssh-keygen -lf /etc/ssh/testbed_key | cut -d' ' -f2 | tr -d '\\n'").out;
  EXPECT_THAT(add.out(), HasSubstr("node2  ssh-ed25519 " + fingerprint));
  add.write("y\n");
  ASSERT_TRUE(add.await_output("Password of breca on node[1-3]: "));
  add.write("sesame\n");
  const Result added = add.wait();
  ASSERT_THAT(added, Prints(AllOf(HasSubstr("node[1-3]: up"), Not(HasSubstr("sesame")))));
  EXPECT_EQ(times(added.out, "Password"), 1);
  EXPECT_THAT(sh("ssh-keygen -lF node2"), Prints(HasSubstr(fingerprint)));

  EXPECT_THAT(sh("beoctl node add 'node[1-3]' --slots 3"),
              Prints(HasSubstr("node[1-3]: up already")));
  power_off("node2");
  power_on("node2");
  EXPECT_THAT(sh("beoctl down >&2 && beoctl up"), Prints(HasSubstr("4 nodes up")));
}

TEST_F(Bare, APassphraseIsAskedForOnceAndAgainIfMistyped) {
  ASSERT_THAT(sh("ssh-keygen -qp -a 1 -N sesame -f ../.ssh/id_ed25519; rm ../.ssh/known_hosts"),
              Succeeds());
  EXPECT_THAT(sh("beoctl node add --accept-new node1"), Fails(1, HasSubstr("needs a passphrase")));
  Process add = start_on_terminal("beoctl node add --accept-new 'node[1-3]'");
  ASSERT_TRUE(add.await_output("Passphrase"));
  add.write("wrong\n");
  ASSERT_TRUE(add.await_output("not accepted.\r\nPassphrase"));
  add.write("sesame\n");
  const Result added = add.wait();
  EXPECT_THAT(added, Prints(HasSubstr("node[1-3]: up")));
  EXPECT_EQ(times(added.out, "Passphrase"), 2);
}

TEST_F(Bare, ASignalAtAQuestionLeavesTheTerminalAsItWas) {
  ASSERT_THAT(sh("ssh-keygen -qp -a 1 -N sesame -f ../.ssh/id_ed25519"), Succeeds());
  Process add = start_on_terminal(
      "before=$(stty -g); sh -c 'echo $$ >pid; exec beoctl node add node1'; echo ended $?; [ "
      "$before = $(stty -g) ]");
  ASSERT_TRUE(add.await_output("Passphrase"));
  ASSERT_THAT(sh("kill $(<pid)"), Succeeds());
  EXPECT_THAT(add.wait(), Prints(HasSubstr("ended 143")));
}

TEST_F(Bare, AHomeThatDidNotMountIsNamed) {
  ASSERT_NO_FATAL_FAILURE(allow_password("node1"));
  ASSERT_THAT(root_on("node1", "mount -t tmpfs -o mode=755 tmpfs /mirror"), Succeeds());
  Process add = start_on_terminal("beoctl node add node1");
  ASSERT_TRUE(add.await_output("Password"));
  EXPECT_THAT(add.out(), HasSubstr("/mirror, which holds your home, is not mounted"));
  add.write("sesame\n");
  EXPECT_THAT(add.wait(), Prints(HasSubstr("It holds your home, so login by key fails there too")));

  ASSERT_THAT(root_on("node1", "echo 'breca ALL=NOPASSWD: ALL' >/etc/sudoers.d/test"), Succeeds());
  ASSERT_THAT(sh("beoctl exec --sudo -w node1 umount /mirror"),
              Fails(0, HasSubstr("so this runs in an empty folder")));
  EXPECT_THAT(sh("rm ../.ssh/id_ed25519*; beoctl down >&2 && beoctl up"),
              Prints(HasSubstr("2 nodes up")));
}

TEST_F(Bare, UsersPortsAndJumpHostsComeFromSshConfig) {
  ASSERT_NO_FATAL_FAILURE(restart_sshd("node2", "Port 2222\\nAllowUsers breca@10.77.0.11"));
  write("../.ssh/config", "Include nodes\nHost boss\n  HostName node3\n  User root\n");
  write("../.ssh/nodes", "Host node2\n  Port 2222\n  ProxyJump node3,breca@node1\n");
  ASSERT_THAT(sh("beoctl node add --accept-new node2 boss"), Prints("boss,node2: up\n"));
  EXPECT_THAT(sh("beoctl exec -l -x head 'echo $USER $HOME $(hostname)' | sort"),
              Prints("boss: root /root node3\nnode2: breca /mirror/breca node2\n"));
  EXPECT_THAT(sh("beoctl down >&2 && beoctl up"), Prints(HasSubstr("3 nodes up")));

  ASSERT_THAT(root_on("node3", "grep -c beoctl /root/.ssh/authorized_keys"), Prints("1\n"));
  ASSERT_THAT(sh("beoctl node rm boss"), Succeeds());
  EXPECT_TRUE(eventually([&] {
    return root_on("node3", "find /root /var/tmp /var/lib/beo -type f -size +0").out.empty();
  }));
}

// For want of other hardware: Linux runs a program whatever its ELF class says, and so these pass
// for x32.
TEST_F(Bare, AnotherArchitectureTakesItsOwnAgentAndSharesNoJob) {
  const std::string disguise = "printf '\\1' | dd bs=1 seek=4 conv=notrunc status=none of=";
  for (const char* node : {"node2", "node3"})
    ASSERT_THAT(root_on(node, "cp /bin/sh /tmp/sh && " + disguise +
                                  "/tmp/sh && mount --bind /tmp/sh /bin/sh"),
                Succeeds());
  ASSERT_THAT(sh("cp -rL /opt/beo other && " + disguise + "other/libexec/beoctl/node/beod"),
              Succeeds());
  EXPECT_THAT(sh("beoctl node add node2"), Fails(1, HasSubstr("--agent PATH")));
  EXPECT_THAT(sh("beoctl node add --agent . node2"), Fails(2, HasSubstr("there is no agent at .")));
  ASSERT_THAT(sh("beoctl node add --agent other 'node[1-3]'"), Succeeds());
  EXPECT_THAT(sh("beoctl nodes"), Prints(AllOf(HasSubstr("ARCH"), Not(HasSubstr("VERSION")))));
  EXPECT_THAT(sh("beoctl node upgrade"), Prints("head,node[1-3]: up to date\n"));
  EXPECT_THAT(sh("beoctl node add node2 --slots 5"), Prints("node2: up already, with 5 slots\n"));
  EXPECT_THAT(sh("beoctl down >&2 && beoctl up"), Prints(HasSubstr("4 nodes up")));

  const Result by_default = sh("beoctl run -ppn 1 hostname | sort");
  EXPECT_THAT(by_default, Prints("head\nnode1\n"));
  EXPECT_THAT(by_default.err, HasSubstr("node[2-3] left out"));
  EXPECT_THAT(sh("beoctl run -ppn 1 -w 'node[2-3]' hostname | sort"), Prints("node2\nnode3\n"));
  EXPECT_THAT(sh("beoctl run -w 'node[1-2]' true"),
              Fails(125, HasSubstr("cannot mix CPU architectures")));
  EXPECT_THAT(sh("beoctl machinefile | cut -d: -f1"), Prints("head\nnode1\n"));
  EXPECT_THAT(sh("beoctl exec -l hostname | wc -l"), Prints("4\n"));
}

TEST_F(Upgrade, ReplacesEveryDaemonUnderARunningJobWithoutSsh) {
  const std::string old = json("beoctl status --json")["version"];
  const std::string next = "9" + old.substr(1);
  ASSERT_THAT(sh("cp -rL /opt/beo next && sed -i 's/\\x00" + old + "\\x00/\\x00" + next +
                 "\\x00/' next/bin/beoctl next/libexec/beoctl/*/beod && next/bin/beoctl --version"),
              Prints("beoctl " + next + "\n"));
  Process run = start("beoctl run -np 3 -ppn 1 ./count 9");
  ASSERT_TRUE(run.await_output("rank 2 line 3"));
  for (const char* node : {"node1", "node2", "node3"})
    ASSERT_THAT(root_on(node, "kill $(</run/sshd.pid)"), Succeeds());
  EXPECT_THAT(sh("next/bin/beoctl nodes"),
              Fails(0, HasSubstr("on head,node[1-3] is not the head's version")));

  EXPECT_THAT(sh("next/bin/beoctl node upgrade node1"),
              Prints("controller: upgraded to " + next + "\nnode1: upgraded\n"));
  EXPECT_THAT(sh("next/bin/beoctl nodes | grep -F " + old + " | cut -d' ' -f1"),
              Prints("node2\nnode3\n"));
  EXPECT_THAT(sh("next/bin/beoctl node upgrade"),
              Prints("node[2-3]: upgraded\nhead,node1: up to date\n"));
  for (const auto& node : json("beoctl nodes --json")) {
    EXPECT_EQ(node["version"], next);
    EXPECT_EQ(node["outdated"], false);
  }
  for (const char* command : {"beoctl node upgrade", "beoctl node add node1"})
    EXPECT_THAT(sh(command), Fails(1, HasSubstr("is older than the cluster's")));
  write("stop", "");
  const Result result = run.wait();
  EXPECT_EQ(result.code, 9);
  EXPECT_TRUE(counts_in_full(result.out, 3));
  EXPECT_THAT(sh("next/bin/beoctl run -np 3 -ppn 1 ./ring"), Succeeds());
}

}  // namespace
}  // namespace beo::testing
