// No work is ended under the code 0.
#include "tests/cluster/harness/clusters.h"

namespace beo::testing {
namespace {

class Leftovers : public Local {
 protected:
  void SetUp() override {
    Local::SetUp();
    write("hold", "#!/bin/sh\nuntil [ -e stop ]; do sleep 0.02; done; echo done; exit $1\n");
  }

  bool waits_for(const std::string& what) {
    return eventually([&] {
      return json("beoctl show --json 1")["reason"].dump().find(what) != std::string::npos;
    });
  }
};

TEST_F(Leftovers, WorkInTheBackgroundIsWaitedForEvenByANewController) {
  ASSERT_THAT(sh("beoctl run -d -np 2 -N 2 sh -c './hold & exit 0'"), Succeeds());
  ASSERT_TRUE(waits_for("left in the background"));
  ASSERT_THAT(sh("kill -9 " + json("beoctl status --json")["pid"].dump()), Succeeds());
  ASSERT_TRUE(waits_for("left in the background"));
  EXPECT_THAT(sh("touch stop; beoctl wait 1 && beoctl logs 1"), Prints("done\ndone\n"));
}

TEST_F(Leftovers, TheLimitsStillHold) {
  write("hog",
        "#!/bin/sh\nexec python3 -c 'import time; a = b\"x\" * 200_000_000; time.sleep(100)'\n");
  EXPECT_THAT(sh("beoctl run -np 1 -t 1s sh -c './hold & exit 0'"), Exits(124));
  EXPECT_THAT(sh("beoctl run -np 1 --mem 50M sh -c './hog & exit 0'"),
              Fails(125, HasSubstr("went over --mem")));
  EXPECT_THAT(sh("beoctl run -np 1 --mem 50M sh -c '(setsid env -i ./hog &); ./hold'"), Exits(137));
  EXPECT_THAT(job_processes(), IsEmpty());
}

TEST_F(Leftovers, AScriptWaitsForItsJobsAndFailsWithThem) {
  ASSERT_THAT(sh("beoctl run -d --script -np 2 sh -c 'beoctl run -d -np 1 ./hold 3'"), Succeeds());
  ASSERT_TRUE(waits_for("waiting for its job 2"));
  EXPECT_THAT(sh("touch stop; beoctl wait 1"), Fails(3, HasSubstr("did not wait for")));
  const std::string early = "beoctl run --script -np 1 sh -c 'id=$(beoctl run -d false); ";
  EXPECT_THAT(sh(early + "beoctl logs -f $id'"), Fails(1, HasSubstr("did not wait for")));
  EXPECT_THAT(sh(early + "beoctl logs -f $id; beoctl wait $id; beoctl run false; exit 0'"),
              Succeeds());
  EXPECT_THAT(sh("beoctl run --script -np 2 sh -c 'mpirun ./ring >out & exit 0' && wc -l <out"),
              Prints("2\n"));
}

TEST_F(Leftovers, WithoutACountTheUserIsToldWhatStartsWhere) {
  const std::string words = "starts 12 ranks on local[1-3]";
  EXPECT_THAT(sh("beoctl run true"), Fails(0, HasSubstr(words)));
  EXPECT_THAT(sh("beoctl wait $(beoctl run -d true)"), Fails(0, HasSubstr(words)));
  EXPECT_THAT(sh("beoctl run -np 12 true").err, IsEmpty());
  EXPECT_THAT(json("beoctl run --pty --dry-run --json bash")["ranks"], SizeIs(1));
}

}  // namespace
}  // namespace beo::testing
