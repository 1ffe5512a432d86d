#include "tests/cluster/harness/findings.h"

namespace beo::testing {
namespace {

// node1 has a kernel of its own, and /mirror over NFS.
class Nfs : public Testbed {
 protected:
  [[nodiscard]] int node_count() const override { return 1; }

  void SetUp() override {
    Testbed::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    const Result converted = nfs({"convert", "node1"});
    if (converted.code == testbed_not_permitted) GTEST_SKIP() << "skipped: " << converted.err;
    ASSERT_THAT(converted, Succeeds());
    ASSERT_THAT(sh("beoctl node add node1"), Succeeds());
  }

  Result as_root(const std::string& command) { return sh("ssh root@node1 '" + command + "'"); }
};

TEST_F(Nfs, NoLaunchSeesAnOldBuildOrMissesANewFile) {
  EXPECT_THAT(findings_of(*this, "doctor"), Each(Found("warning cpu node1")));
  write("cycle", R"sh(#!/bin/bash
# cycle NAME LAUNCHER...: replaces a program and adds a file, after the node has looked for both.
mkdir -p "$1/bin" "$1/data" && cd "$1" || exit
build() { printf '#!/bin/sh\necho %s $(cat "$1")\n' "$1" >bin/next && chmod +x bin/next && mv bin/next bin/program; }
build 0
touch -d '1 day ago' . bin data
for i in 1 2 3 4 5; do
  ssh -n node1 "cd $PWD; bin/program data/$i" >/dev/null 2>&1
  build $i
  echo found >data/$i
  "${@:2}" "$PWD/bin/program" "$PWD/data/$i" 2>/dev/null
done
)sh");
  const std::string fresh = "1 found\n2 found\n3 found\n4 found\n5 found\n";
  EXPECT_NE(sh("./cycle plain ssh -n node1").out, fresh);
  EXPECT_THAT(sh("./cycle ours beoctl run -np 1 -w node1"), Prints(fresh));
  EXPECT_THAT(sh("./cycle without-mpi beoctl run --no-mpi -w node1 -D /tmp"), Prints(fresh));
  EXPECT_THAT(sh("ssh node1 ls work/anew; mkdir anew && cd anew && beoctl run -np 1 -w node1 pwd"),
              Prints("/mirror/breca/work/anew\n"));
  EXPECT_THAT(sh("rmdir anew; mkdir anew && cd anew && beoctl run -np 1 -w node1 touch here && ls"),
              Prints("here\n"));
  // Python goes by `stat`, which opening a folder does not refresh.
  EXPECT_THAT(
      sh(R"sh(mkdir -p py/package && cd py && for v in 1 22 333; do echo "print($v)" >package/module.py
      touch -d '1 day ago' package/module.py; beoctl run --no-mpi -w node1 python3 -c 'import package.module'; done)sh"),
      Prints("1\n22\n333\n"));
  EXPECT_THAT(sh("ssh node1 test -e work/ours/data/1 && rm ours/data/1 && beoctl run --no-mpi -w "
                 "node1 -D /tmp test ! -e $PWD/ours/data/1"),
              Succeeds());
  EXPECT_THAT(findings_of(*this, "mirror check --deep ."), IsEmpty());
  EXPECT_THAT(sh("find /mirror/breca -name '.beo-check-*' -o -name '.nfs*'"), Prints(""));
}

TEST_F(Nfs, AHangAndEachWrongMountAreNamedAndRecoveredFrom) {
  ASSERT_THAT(nfs({"hang"}), Succeeds());
  EXPECT_THAT(sh("for i in 1 2 3; do beoctl mirror check & done | grep -c 'is hung on node1'"),
              Prints("3\n"));
  EXPECT_TRUE(eventually([&] { return as_root("pgrep -c beo-probe").out == "1\n"; }));
  EXPECT_EQ(json("beoctl nodes --json node1")[0]["state"], "up");
  EXPECT_THAT(sh("beoctl run -w node1 true"), Fails(125, HasSubstr("/mirror is hung on node1")));
  EXPECT_THAT(sh("beoctl run -w node1 -D /tmp true"),
              Fails(125, HasSubstr("/mirror is hung on node1")));
  const Result exec = sh("beoctl cp -w node1 ring /tmp/ >&2 && beoctl exec -l -w node1 ls /tmp");
  EXPECT_THAT(exec, Prints("node1: ring\n"));
  EXPECT_THAT(exec.err, HasSubstr("cannot enter /mirror/breca (it does not answer)"));
  ASSERT_THAT(nfs({"resume"}), Succeeds());
  ASSERT_TRUE(share_becomes(*this, "node1", "ok"));

  ASSERT_THAT(as_root("umount -l /mirror; mount -t nfs4 head:/mirror/guest /mirror"), Succeeds());
  EXPECT_THAT(findings_of(*this, "mirror check"),
              ElementsAre(Found("error share.other_export node1", "head:/mirror/guest")));
  ASSERT_THAT(as_root("umount -l /mirror; mount -t nfs4 head:/mirror /mirror"), Succeeds());
  ASSERT_TRUE(share_becomes(*this, "node1", "ok"));

  const auto is_found = [&](const std::string& what, const std::string& words) {
    return eventually([&] {
      return ::testing::Value(findings_of(*this, "mirror check"), ElementsAre(Found(what, words)));
    });
  };
  ASSERT_THAT(nfs({"export", "1", "RO"}), Succeeds());
  EXPECT_TRUE(is_found("error share.read_only node1", "the server refuses"));
  ASSERT_THAT(nfs({"export", "2", "RW"}), Succeeds());
  EXPECT_TRUE(is_found("error share.stale node1", "umount"));
  ASSERT_THAT(as_root("umount -l /mirror; mount -t nfs4 head:/mirror /mirror"), Succeeds());
  EXPECT_TRUE(share_becomes(*this, "node1", "ok"));
}

}  // namespace
}  // namespace beo::testing
