// A full disk costs no job. On the head it holds them up, unless a pipe gets their output.
#include "tests/cluster/harness/clusters.h"

namespace beo::testing {
namespace {

class FullDisk : public Testbed {
 protected:
  void start_on_a_small_disk(const std::string& host) {
    const std::string size = is_sanitized ? "300M" : "100M";
    ASSERT_THAT(root_on(host, "mount -t tmpfs -o size=" + size + " tmpfs /var/tmp"), Succeeds());
    ASSERT_THAT(sh("beoctl node add node1 node2 && beoctl node drain head"), Succeeds());
  }
  void fill(const std::string& host) {
    ASSERT_THAT(sh_on(host, "cat /dev/zero >/var/tmp/filler"), Exits(1));
  }
};

TEST_F(FullDisk, OnTheHeadJobsGoOnAndTheLossIsStated) {
  ASSERT_NO_FATAL_FAILURE(start_on_a_small_disk("head"));
  Process run = start("beoctl run -np 2 -ppn 1 ./count");
  ASSERT_TRUE(run.await_output("rank 1 line 3"));
  ASSERT_NO_FATAL_FAILURE(fill("head"));
  ASSERT_TRUE(run.await_output("the head's disk is full"));
  EXPECT_THAT(sh("beoctl run -np 1 true"), Fails(125, HasSubstr("the head's disk is full")));
  write("stop", "");
  const Result result = run.wait();
  EXPECT_THAT(result, Fails(0, HasSubstr("its log lacks")));
  EXPECT_TRUE(counts_in_full(result.out, 2));

  ASSERT_THAT(sh("rm /var/tmp/filler; beoctl run true && beoctl down"), Succeeds());
  EXPECT_THAT(sh("sqlite3 /var/tmp/beo-*/controller/beo.db 'PRAGMA integrity_check'"),
              Prints("ok\n"));
  EXPECT_EQ(json("beoctl show --json 1")["state"], "succeeded");
  EXPECT_THAT(sh("beoctl logs 1"), Fails(1, HasSubstr("of output is missing here")));
}

TEST_F(FullDisk, LogsThatFillItHoldJobsUntilOldOnesAreDeleted) {
  ASSERT_NO_FATAL_FAILURE(start_on_a_small_disk("head"));
  ASSERT_THAT(sh("beoctl run -np 1 seq 4000000 >/dev/null && "
                 "head -c $(($(df --output=avail -B1 /var/tmp | tail -n1) - 20000000)) /dev/zero "
                 ">/var/tmp/filler && "
                 "beoctl run -d --array 1-40%2 seq 100000"),
              Succeeds());
  const auto is_held = [&](const std::string& job) {
    return json("beoctl show --json " + job)["reason"].dump().find("disk is full") !=
           std::string::npos;
  };
  ASSERT_TRUE(eventually([&] { return is_held("2"); }));
  ASSERT_THAT(sh("beoctl run -d -np 1 echo later"), Succeeds());
  EXPECT_TRUE(eventually([&] { return is_held("3"); }));
  EXPECT_THAT(sh("beoctl exec -l -w node1 echo still"), Prints("node1: still\n"));
  EXPECT_THAT(sh("kill -9 " + json("beoctl status --json")["pid"].dump() +
                 "; until beoctl status; do :; done; beoctl clean 1"),
              Succeeds());
  EXPECT_THAT(sh("beoctl wait 2 && beoctl logs 2 | wc -l && beoctl wait 3 && beoctl logs 3"),
              Prints("4000000\nlater\n"));
}

TEST_F(FullDisk, OnANodeJobsGoOnAndTheLossIsStated) {
  ASSERT_NO_FATAL_FAILURE(start_on_a_small_disk("node1"));
  write("flood",
        "#!/bin/sh\necho ready; until [ -e go ]; do sleep 0.02; done; seq 3000000; touch done\n");
  ASSERT_THAT(sh("beoctl node add node1 --slots 2; beoctl run -d -np 1 -w node1 ./flood"),
              Succeeds());
  ASSERT_TRUE(log_shows(*this, 1, "ready"));
  ASSERT_NO_FATAL_FAILURE(fill("node1"));
  EXPECT_THAT(sh("beoctl run -np 1 -w node1 true"),
              Fails(125, AllOf(HasSubstr("node1"), HasSubstr("disk is full"))));
  const std::string controller = json("beoctl status --json")["pid"].dump();
  ASSERT_THAT(sh("kill -9 " + controller + "; touch go; until [ -e done ]; do sleep 0.02; done"),
              Succeeds());
  EXPECT_THAT(sh("beoctl wait 1"), Fails(0, HasSubstr("its log lacks")));
  const Result log = sh("beoctl logs 1");
  EXPECT_THAT(log.out,
              AllOf(::testing::StartsWith("ready\n1\n"), ::testing::EndsWith("\n3000000\n")));
  EXPECT_THAT(log.err, HasSubstr("of output is missing here"));
}

}  // namespace
}  // namespace beo::testing
