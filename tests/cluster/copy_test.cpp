// `cp`, to the nodes and from them.
#include "tests/cluster/harness/clusters.h"

namespace beo::testing {
namespace {

using Copy = Hosts;

constexpr const char* describe_tree =
    "find . -printf '%p %y %m %l\\n' | sort; find . -type f -printf '%T@ ' -exec md5sum {} ';' | "
    "sort";

TEST_F(Copy, ATreeArrivesWholeAndComesBack) {
  ASSERT_THAT(
      sh("mkdir -p tree/{empty,locked} && cd tree && seq 900000 >big && cp ../ring locked && "
         "touch nothing $'odd\\n\\xff' && chmod 600 big && chmod 555 locked && ln -s big link && "
         "mkfifo fifo"),
      Succeeds());
  const Result sent = sh("beoctl cp tree /tmp/tree");
  EXPECT_THAT(sent, Prints(HasSubstr("head,node[1-3]: 5 files")));
  EXPECT_THAT(sent.err, HasSubstr("left out tree/fifo"));
  ASSERT_THAT(sh("rm tree/fifo && echo new >tree/nothing && beoctl cp tree /tmp/tree"), Succeeds());
  const std::string original = sh(std::string("cd tree; ") + describe_tree).out;
  for (const char* host : {"head", "node1", "node3"})
    EXPECT_THAT(sh_on(host, std::string("cd /tmp/tree; ") + describe_tree), Prints(original));
  EXPECT_THAT(sh_on("node1", "ls -A /tmp"), Prints("tree\n"));

  ASSERT_THAT(sh("beoctl cp --gather -x head '/tmp/tr*' /etc/hostname back"), Succeeds());
  EXPECT_THAT(sh(std::string("cd back/node2/tree; ") + describe_tree), Prints(original));
  EXPECT_THAT(sh("cat back/*/hostname"), Prints("node1\nnode2\nnode3\n"));
  ASSERT_THAT(sh_on("node2", "echo only >/tmp/one"), Succeeds());
  EXPECT_THAT(sh("beoctl cp --gather /tmp/one some"),
              Fails(1, HasSubstr("not copied from head,node[1,3]: cannot read /tmp/one")));
  EXPECT_THAT(sh("find some -mindepth 1"), Prints("some/node2\nsome/node2/one\n"));
}

TEST_F(Copy, ANodeThatFailsKeepsWhatItHadAndStopsNoOther) {
  ASSERT_THAT(root_on("node2", "mount -t tmpfs -o size=1m tmpfs /tmp"), Succeeds());
  ASSERT_THAT(sh("echo old >data && beoctl cp data /tmp/ && seq 900000 >data"), Succeeds());
  const auto results = json("beoctl cp --json data /tmp/");
  EXPECT_THAT(results[2]["error"].dump(), HasSubstr("has no room"));
  EXPECT_EQ(results[3]["ok"], true);
  EXPECT_TRUE(
      eventually([&] { return sh_on("node2", "ls -A /tmp; cat /tmp/data").out == "data\nold\n"; }));
  EXPECT_THAT(sh_on("node3", "cmp data /tmp/data"), Succeeds());

  ASSERT_THAT(sh_on("node1", "mkdir /tmp/either"), Succeeds());
  EXPECT_THAT(sh("beoctl cp data /tmp/either"),
              Fails(1, HasSubstr("is a folder on node1, but not on head,node[2-3]")));
  EXPECT_THAT(sh("beoctl cp data /etc/"), Fails(1, HasSubstr("Permission denied")));
  EXPECT_THAT(sh("beoctl cp data"), Exits(2));

  ASSERT_THAT(sh("truncate -s 2G huge"), Succeeds());
  Process broken_off = start_on_terminal("exec beoctl cp -w node3 huge /var/tmp/data");
  ASSERT_TRUE(broken_off.await_output(" of 2"));
  broken_off.write("\x03");
  EXPECT_THAT(broken_off.wait(), Exits(130));
  EXPECT_TRUE(
      eventually([&] { return sh_on("node3", "ls -A /var/tmp | grep -v ^beo-").out.empty(); }));

  Process gathering = start_on_terminal("exec beoctl cp --gather -w head huge /tmp/new/folder");
  ASSERT_TRUE(gathering.await_output(" of 2"));
  gathering.write("\x03");
  EXPECT_THAT(gathering.wait(), Exits(130));
  EXPECT_THAT(sh("test -e /tmp/new"), Exits(1));
}

TEST_F(Copy, UpdatesAFolderInPlaceAndSparesOriginals) {
  ASSERT_THAT(
      root_on("node1", "mkdir /opt/app && mount -t tmpfs tmpfs /opt/app && chown breca /opt/app"),
      Succeeds());
  ASSERT_THAT(sh("mkdir -m 750 app && touch app/.a && beoctl cp -w node1 app /opt/ && touch app/b "
                 "&& beoctl cp -w node1 app/. /opt/app/"),
              Succeeds());
  EXPECT_THAT(sh_on("node1", "stat -c %a /opt/app; ls -A /opt/app"), Prints("750\n.a\nb\n"));

  EXPECT_THAT(sh("echo 1 >/tmp/log; ln /tmp/log /tmp/same; beoctl cp /tmp/log ring /tmp/ && [ "
                 "/tmp/log -ef /tmp/same -a -e /tmp/ring ]"),
              Succeeds());
  ASSERT_THAT(root_on("node2", "rm /tmp/ring; install -m 600 /dev/null /tmp/ring"), Succeeds());
  EXPECT_THAT(sh("beoctl cp -w node2 count ring /tmp/"),
              Fails(1, HasSubstr("/tmp/ring belongs to another user")));
  EXPECT_THAT(sh("beoctl cp --gather -w node2 '/tmp/*' got"),
              Fails(1, HasSubstr("cannot read /tmp/ring")));
  EXPECT_THAT(sh("ls got/node2"), Prints("log\n"));
  EXPECT_THAT(sh("beoctl cp ring node1:/tmp/"), Fails(2, HasSubstr("choose nodes with -w")));
}

TEST_F(Copy, TheShareIsWrittenOnceAndNeverItsStandIn) {
  ASSERT_THAT(
      root_on("node2", "mount -t tmpfs tmpfs /mirror && install -d -o breca /mirror/breca/work"),
      Succeeds());
  ASSERT_THAT(sh("beoctl mirror check"), Exits(1));
  ASSERT_THAT(sh_on("node1", "ln -s /mirror/breca/work /tmp/link"), Succeeds());
  EXPECT_THAT(sh("beoctl cp /etc/hostname ."),
              Fails(1, AllOf(HasSubstr("on the share /mirror, so it was written once, by head"),
                             HasSubstr("not copied to node2: /mirror"))));
  EXPECT_THAT(sh("cat hostname"), Prints("head\n"));
  EXPECT_THAT(sh_on("node2", "ls -A"), Prints(""));
  EXPECT_EQ(json("beoctl cp --json -w node1 /etc/hosts /tmp/link")[0]["written_by"], "head");
  EXPECT_THAT(sh("beoctl cp ring ."), Fails(1, HasSubstr("every node sees the original already")));
}

}  // namespace
}  // namespace beo::testing
