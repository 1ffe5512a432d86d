#include "tests/cluster/harness/findings.h"

namespace beo::testing {
namespace {

using Share = Hosts;
using BeforeAdding = Testbed;

constexpr const char* no_tokens = "find /mirror/breca -name '.beo-check-*'";
// Its daemon can be frozen, and by default it keeps locks to itself.
constexpr const char* mount_through_fuse = "bindfs /mirror /mirror";

TEST_F(Share, AHealthyOneGivesNoFindingAndKeepsNoFile) {
  EXPECT_THAT(findings_of(*this, "mirror check"), IsEmpty());
  EXPECT_THAT(sh("beoctl mirror check"), Prints("ok: /mirror checked on head,node[1-3]\n"));
  EXPECT_THAT(sh("beoctl nodes"), Prints(HasSubstr("SHARE")));
  for (const auto& node : json("beoctl nodes --json")) EXPECT_EQ(node["share"], "ok");
  EXPECT_THAT(sh(no_tokens), Prints(""));
  EXPECT_THAT(sh("for i in 1 2 3 4 5 6; do beoctl mirror check & done | uniq -c"),
              Prints(HasSubstr("6 ok:")));
}

TEST_F(Share, OneThatIsNotMountedKeepsJobsOffUntilItIs) {
  ASSERT_THAT(root_on("node1", "mount -t tmpfs tmpfs /mirror"), Succeeds());
  ASSERT_THAT(
      root_on("node2",
              "mkdir /tmp/old && tar c -C /mirror breca/work breca/.ssh | tar x -C /tmp/old && "
              "chown breca /tmp/old/breca && mount --bind /tmp/old /mirror"),
      Succeeds());
  ASSERT_TRUE(share_becomes(*this, "node1", "not_mounted"));
  ASSERT_TRUE(share_becomes(*this, "node2", "not_mounted"));
  EXPECT_THAT(findings_of(*this, "mirror check"),
              UnorderedElementsAre(Found("error share.not_mounted node1", "an empty local folder"),
                                   Found("error share.not_mounted node2", "an outdated copy")));
  EXPECT_THAT(findings_of(*this, "mirror check -w node3"), IsEmpty());

  const Result around = sh("beoctl run sh -c 'echo $BEO_NODE' | uniq");
  EXPECT_THAT(around, Prints("node3\n"));
  EXPECT_THAT(around.err, HasSubstr("/mirror is not mounted on node1, so no rank goes there"));
  EXPECT_THAT(sh("beoctl run -w node2 ./ring"),
              Fails(125, HasSubstr("/mirror is not mounted on node2")));
  EXPECT_THAT(sh("beoctl run -D /tmp -np 1 -w node1 hostname"), Prints("node1\n"));
  // The scheduler goes by names, and cannot know where PATH leads.
  EXPECT_THAT(sh("PATH=$PWD:$PATH beoctl run -D /tmp -w node2 ring"),
              Fails(125, HasSubstr("/mirror is not mounted on node2")));

  EXPECT_THAT(sh("beoctl machinefile"), Fails(0, HasSubstr("the share is bad on node[1-2]")));
  EXPECT_THAT(sh("ssh root@node1 umount /mirror; ssh root@node2 umount /mirror; beoctl run -N 3 "
                 "-np 3 ./ring"),
              Succeeds());
  EXPECT_TRUE(share_becomes(*this, "node1", "ok"));
}

TEST_F(Share, FlawsAreToldApart) {
  ASSERT_THAT(root_on("node1", "mount -o remount,bind,ro /mirror"), Succeeds());
  ASSERT_THAT(root_on("node2", "mount -o remount,bind,noexec /mirror"), Succeeds());
  ASSERT_THAT(root_on("node3", mount_through_fuse), Succeeds());
  EXPECT_THAT(findings_of(*this, "mirror check"),
              UnorderedElementsAre(Found("error share.read_only node1", "remount,rw"),
                                   Found("error share.noexec node2", "remount,exec"),
                                   Found("warning share.locks node3", "one that the head holds")));
  EXPECT_THAT(sh("PATH=$PWD:$PATH beoctl run -D /tmp -w node2 sh -c true"), Succeeds());
  EXPECT_THAT(sh(no_tokens), Prints(""));
}

TEST_F(Share, APulledCableIsNoHungShareAndTheHeadIsCheckedToo) {
  unplug("node3");
  EXPECT_THAT(findings_of(*this, "mirror check"),
              ElementsAre(Not(Found("error share.hung node3"))));
  ASSERT_THAT(root_on("head", "mount -o remount,bind,ro /mirror"), Succeeds());
  EXPECT_THAT(findings_of(*this, "mirror check -w head"),
              ElementsAre(Found("error share.read_only head")));
}

TEST_F(Share, ItMayBeALinkOnTheHeadAndHoldScratchDisks) {
  for (const char* node : {"node1", "node2", "node3"})
    ASSERT_THAT(root_on(node, "mkdir /opt/share && mount --bind /mirror /opt/share"), Succeeds());
  ASSERT_THAT(root_on("head",
                      "mkdir /opt/real && mount --bind /mirror /opt/real && ln -s real /opt/share "
                      "&& cd /opt/real/breca/work && mkdir scratch && mount -t tmpfs tmpfs scratch "
                      "&& touch scratch/log"),
              Succeeds());
  configure("60s", "[share]\npaths = ['/opt/share']\n");
  EXPECT_THAT(sh("cd -P /opt/share/breca/work && beoctl run -np 3 -N 3 ./ring scratch/log && mkdir "
                 "-p a/b && cd a/b && beoctl mirror check --deep .."),
              Prints(HasSubstr("/opt/share/breca/work/a is alike")));
}

TEST_F(Share, OneThatIsMissingOrFullIsNamed) {
  ASSERT_THAT(
      root_on("head", "mkdir /opt/data && mount -t tmpfs -o size=1m,nr_inodes=50 tmpfs /opt/data"),
      Succeeds());
  configure("60s", "[share]\npaths = ['/mirror', '/opt/data']\n");
  EXPECT_THAT(findings_of(*this, "mirror check"),
              ElementsAre(Found("error share.missing node1,node2,node3",
                                "/opt/data is missing on node[1-3]")));
  // A check in the background may hold some room for a moment.
  ASSERT_TRUE(eventually([&] {
    return sh("cat /dev/zero >>/opt/data/big; stat -c %s /opt/data/big").out == "1048576\n";
  }));
  EXPECT_THAT(findings_of(*this, "mirror check -w head"),
              ElementsAre(Found("error share.full head", "out of space")));
  ASSERT_TRUE(
      eventually([&] { return sh("rm -f /opt/data/big; touch /opt/data/{1..49}").code == 0; }));
  EXPECT_THAT(findings_of(*this, "mirror check -w head"),
              ElementsAre(Found("error share.full head", "out of inodes")));
}

TEST_F(BeforeAdding, AnotherUidAndAWrongClockAreNamed) {
  ASSERT_THAT(root_on("node1", R"(sed -i 's/^breca:x:[0-9]*/breca:x:3456/' /etc/passwd
      printf 'Match all\nAuthorizedKeysFile /etc/ssh/testbed_root\n' >>/etc/ssh/testbed_config
      kill -HUP $(cat /run/sshd.pid))"),
              Succeeds());
  ASSERT_THAT(
      root_on(
          "node2",
          R"(cc -shared -fPIC -xc - -o /tmp/slow.so <<'C' && echo /tmp/slow.so >/etc/ld.so.preload
#include <time.h>
int __clock_gettime(clockid_t, struct timespec*);
int clock_gettime(clockid_t clock, struct timespec* time) {
  const int result = __clock_gettime(clock, time);
  if (clock == CLOCK_REALTIME) time->tv_sec -= 600;
  return result;
}
C
)"),
      Succeeds());
  ASSERT_TRUE(eventually([&] { return sh("ssh -oBatchMode=yes node1 true").code == 0; }));
  EXPECT_THAT(sh("beoctl node add 'node[1-3]'"), Succeeds());
  EXPECT_THAT(findings_of(*this, "mirror check"),
              UnorderedElementsAre(Found("error share.other_uid node1", "uid 3456"),
                                   Found("warning clock node2", "behind the head")));
}

TEST_F(Share, AHungOneHoldsUpNothingElse) {
  ASSERT_THAT(root_on("node2", mount_through_fuse), Succeeds());
  ASSERT_THAT(root_on("node2", "kill -STOP $(pgrep -x bindfs)"), Succeeds());
  EXPECT_THAT(findings_of(*this, "mirror check --deep ."),
              ElementsAre(Found("error share.hung node2")));
  EXPECT_THAT(sh("for i in 1 2 3 4 5; do beoctl mirror check & done | grep -c 'is hung on node2'"),
              Prints("5\n"));
  EXPECT_TRUE(eventually([&] { return root_on("node2", "pgrep -c beo-probe").out == "1\n"; }));
  EXPECT_EQ(json("beoctl nodes --json node2")[0]["state"], "up");
  EXPECT_THAT(sh("beoctl run -ppn 1 hostname | sort"), Prints("node1\nnode3\n"));

  ASSERT_THAT(root_on("node2", "kill -CONT $(pgrep -x bindfs)"), Succeeds());
  EXPECT_TRUE(share_becomes(*this, "node2", "ok"));
  EXPECT_TRUE(eventually([&] { return sh(no_tokens).out.empty(); }));
}

TEST_F(Share, AHungHomeOnTheHeadIsNamedToo) {
  ASSERT_THAT(root_on("head", mount_through_fuse), Succeeds());
  Process check = start("echo ready; read go; beoctl nodes; beoctl mirror check; beoctl doctor");
  ASSERT_TRUE(check.await_output("ready"));
  ASSERT_THAT(root_on("head", "kill -STOP $(pgrep -x bindfs)"), Succeeds());
  check.write("\n");
  const Result result = check.wait();
  EXPECT_THAT(result, Exits(1));
  EXPECT_THAT(lines(result.out), Contains("error: /mirror is hung on head").Times(2));
  ASSERT_THAT(root_on("head", "kill -CONT $(pgrep -x bindfs)"), Succeeds());
}

TEST_F(Share, DeepListsWhatDiffersWhere) {
  ASSERT_THAT(
      sh("mkdir -p tree/sub && cd tree && seq 500000 >big && echo a | tee size mode gone type "
         "sub/x >/dev/null && "
         "ln -s big link && mkfifo fifo && touch $'odd\\n\\xff' && (cd sub && touch {1..2000})"),
      Succeeds());
  EXPECT_THAT(sh("beoctl mirror check --deep tree"),
              Prints(HasSubstr("work/tree is alike on head,node[1-3] (2011 entries")));
  for (const char* node : {"node1", "node3"}) {
    ASSERT_THAT(root_on(node, R"(cp -a /mirror/breca/work/tree /tmp && cd /tmp/tree &&
        printf X | dd of=big bs=1 seek=2000000 conv=notrunc status=none && echo ab >size && chmod 600 mode &&
        rm gone type && mkdir type && ln -sfn size link && touch extra && mount --bind . /mirror/breca/work/tree)"),
                Succeeds());
  }
  const std::string both = "error deep node1,node3";
  EXPECT_THAT(
      findings_of(*this, "mirror check --deep tree"),
      UnorderedElementsAre(Found(both, "tree/big has other contents on node[1,3]"),
                           Found(both, "size has 3 bytes"), Found(both, "mode has mode 0600"),
                           Found(both, "gone is missing"), Found(both, "type is a folder"),
                           Found(both, "link leads to size"),
                           Found(both, "extra exists on node[1,3], but not")));
  EXPECT_THAT(sh("beoctl mirror check --deep nothing"),
              Fails(1, HasSubstr("does not exist on the head")));

  Process watched = start_on_terminal("beoctl mirror check -w node2 --deep tree");
  EXPECT_THAT(watched.wait(), Prints(AllOf(HasSubstr("%  "), HasSubstr("is alike"))));
}

TEST_F(Share, FilesThatAreBeingWrittenRaiseNoAlarm) {
  const Process writer = start(
      "while :; do echo more >>log; echo $RANDOM >new; mv new swapped; touch brief{,1,2,3}; rm "
      "brief*; "
      "done");
  ASSERT_TRUE(eventually([&] { return sh("test -e swapped").code == 0; }));
  EXPECT_THAT(sh("for i in {1..5}; do beoctl mirror check --deep . || exit; done"), Succeeds());
  EXPECT_THAT(
      sh("for i in {1..20}; do beoctl run --no-mpi -N 3 true log swapped brief || exit; done"),
      Succeeds());
}

}  // namespace
}  // namespace beo::testing
