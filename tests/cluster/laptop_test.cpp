// beoctl on another machine than the head. node3 plays the laptop.
#include "tests/cluster/harness/clusters.h"

namespace beo::testing {
namespace {

class Laptop : public Testbed {
 protected:
  void SetUp() override {
    Testbed::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    ASSERT_THAT(
        sh("cp -rL /opt/beo ../beo && beoctl node add 'node[1-2]' && beoctl node drain head"),
        Succeeds());
  }

  static std::string typed(const std::string& command) {
    return "cd /tmp; PATH=~/beo/bin:$PATH; export BEO_HEAD=breca@head; " + command;
  }
  Result laptop(const std::string& command) { return sh_on("node3", typed(command)); }
  Process start_laptop(const std::string& command) { return start_on("node3", typed(command)); }
};

TEST_F(Laptop, AJobWhoseFileCannotBeWrittenThereDoesNotSucceed) {
  EXPECT_THAT(laptop("echo old >out; beoctl run -np 1 -o out ./none; cat out; "
                     "beoctl wait $(beoctl run -d -np 1 -o out echo new) && cat out"),
              Prints("old\nnew\n"));
  EXPECT_THAT(laptop("beoctl run -np 1 -o /dev/full echo lost"), Exits(125));
  EXPECT_EQ(json("beoctl show --json")["state"], "failed");
}

TEST_F(Laptop, EveryKindOfCommandWorksInTheHeadsLogin) {
  write("../.profile",
        "echo Welcome; cat; (for i in $(seq 50); do echo late; sleep 0.01; done &); echo warning "
        ">&2; export WHERE=$(hostname)\n");
  write("../.config/beo/beo.toml", "[groups]\nsecond = \"node2\"\n");
  const Result job =
      laptop("MINE=1 beoctl run -w @second -np 1 sh -c 'echo $WHERE $PWD $MINE$BEO_HEAD; exit 3'");
  EXPECT_EQ(job.out, "head /mirror/breca\n");
  EXPECT_THAT(job, Fails(3, Not(HasSubstr("warning"))));
  EXPECT_THAT(laptop("BEO_HEAD= beoctl --head head run -np 2 -D work ./ring | wc -l"),
              Prints("2\n"));
  EXPECT_THAT(laptop("seq 2000000 | beoctl run --no-mpi cat | cmp - <(seq 2000000)"), Succeeds());
  EXPECT_THAT(
      laptop(
          "echo mine >file; beoctl cp file /tmp/sent >&2 && beoctl exec -l -w node1 cat /tmp/sent"),
      Prints("node1: mine\n"));
  EXPECT_THAT(laptop("beoctl status --json | grep -c '\"name\"'"), Prints("3\n"));
  EXPECT_THAT(laptop("beoctl mirror check"), Prints("ok: /mirror checked on head,node[1-2]\n"));
  EXPECT_THAT(laptop("beoctl node rm 'no such'"), Exits(2));
  EXPECT_THAT(laptop("beoctl top --once"), Prints(HasSubstr("node2")));
  EXPECT_THAT(laptop("ls -A /var/tmp /var/lib/beo"), Prints("/var/lib/beo:\n\n/var/tmp:\n"));

  EXPECT_THAT(laptop("beoctl --head nosuch jobs"),
              Fails(1, HasSubstr("cannot reach the head, nosuch: no such host")));
  for (const std::string command : {"jobs", "status"})
    EXPECT_THAT(laptop("beoctl --head node1 " + command),
                Fails(1, HasSubstr("node1 is not the head; head is")));
  ASSERT_THAT(laptop("mv ~/beo /tmp/beo"), Succeeds());
  EXPECT_THAT(laptop("beo/bin/beoctl --head node1 jobs"),
              Fails(1, HasSubstr("not on the PATH of a login there")));
  EXPECT_TRUE(eventually([&] { return processes_on("node3").empty(); }));
}

TEST_F(Laptop, ViewersNoticeAPulledCableAndGoOnFromTheirCursor) {
  Process run = start_laptop("beoctl run -np 2 -ppn 1 -D work ./count 9");
  ASSERT_TRUE(run.await_output("rank 1 line 3\n"));
  Process attach = start_laptop("beoctl attach --read-only");
  Process logs = start_laptop("beoctl logs -f");
  Process top =
      start_laptop("TERM=xterm script -qefc 'stty rows 24 cols 120; beoctl top --ascii' /dev/null");
  for (Process* viewer : {&attach, &logs}) ASSERT_TRUE(viewer->await_output("rank 1 line"));
  ASSERT_TRUE(top.await_output("node2"));

  unplug("node3");
  for (Process* viewer : {&run, &attach, &logs})
    EXPECT_TRUE(viewer->await_output("lost the link to head"));
  EXPECT_TRUE(top.await_output("lost the link"));
  EXPECT_TRUE(eventually([&] { return sh("pgrep -f 'beoctl [b]ridge'").code == 1; }));
  ASSERT_THAT(sh("beoctl run -d -J meanwhile --oversubscribe --no-mpi sleep 1000"), Succeeds());
  plug("node3");
  for (Process* viewer : {&run, &attach, &logs}) EXPECT_TRUE(viewer->await_output("reconnected"));
  EXPECT_TRUE(top.await_output("meanwhile"));

  ASSERT_THAT(sh("kill -9 $(pgrep -f '^beod controller'); touch stop"), Succeeds());
  const Result ran = run.wait();
  EXPECT_THAT(ran, Exits(9));
  EXPECT_TRUE(counts_in_full(ran.out, 2));
  EXPECT_TRUE(counts_in_full(logs.wait().out, 2));
  EXPECT_TRUE(counts_in_full(attach.wait().out, 2, false));

  ASSERT_THAT(laptop("beoctl down --force"), Succeeds());
  EXPECT_TRUE(top.await_output("has been stopped"));
  EXPECT_EQ(json("beoctl status --json")["running"], false);
}

TEST_F(Laptop, ASubmitWhoseAnswerIsLostRunsOnce) {
  ASSERT_THAT(sh("pgrep -f '^beod controller' >controller; kill -STOP $(<controller)"), Succeeds());
  Process run = start_laptop("beoctl run --no-mpi sh -c 'echo ran | tee -a work/times'");
  ASSERT_TRUE(eventually([&] {
    return sh("ss -Hxn | awk '/controller.socket/ && $3 > 0' | grep . || ss -Hxnp | awk '/beoctl/ "
              "&& $4 > 0' | grep .")
               .code == 0;
  }));
  unplug("node3");
  ASSERT_THAT(sh("kill -CONT $(<controller)"), Succeeds());
  ASSERT_TRUE(eventually([&] { return sh("beoctl wait 1").code == 0; }));
  ASSERT_TRUE(run.await_output("trying again"));
  plug("node3");
  EXPECT_THAT(run.wait(), Prints("ran\n"));
  EXPECT_THAT(sh("cat times"), Prints("ran\n"));
  EXPECT_EQ(json("beoctl jobs -a --json").size(), 1);
}

TEST_F(Laptop, AWorkerFindsTheHeadAndKeepsItsOwnDirectoryAndEnvironment) {
  const std::string job = "MINE=1 ~/beo/bin/beoctl run -np 1 -w node2 sh -c 'echo $PWD $MINE'";
  EXPECT_THAT(sh_on("node3", job), Prints("/mirror/breca/work 1\n"));
  ASSERT_THAT(sh("rm ../.config/beo/head"), Succeeds());
  ASSERT_THAT(root_on("node1", "sed -i /head/d /etc/hosts"), Succeeds());
  EXPECT_THAT(sh_on("node1", job), Prints("/mirror/breca/work 1\n"));
  EXPECT_THAT(sh_on("node1", "~/beo/bin/beoctl mirror check --deep ."),
              Prints(HasSubstr("/mirror/breca/work")));
  EXPECT_THAT(sh_on("node1", "pgrep -f '^beod controller'"), Exits(1));
}

}  // namespace
}  // namespace beo::testing
