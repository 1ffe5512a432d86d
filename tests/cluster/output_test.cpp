// What ranks print reaches the log, a pipe and the file of -o: at once, whole and in order.
#include <csignal>

#include "tests/cluster/harness/clusters.h"

namespace beo::testing {
namespace {

using Output = Local;

TEST_F(Output, ALineOfPrintfArrivesAtOnceAndOutlivesAKill) {
  write("talk.c",
        "#include <stdio.h>\n#include <unistd.h>\n"
        "int main(void) { printf(\"a\\r\\tb\\n\"); pause(); }\n");
  ASSERT_THAT(sh("cc talk.c -o talk && cc -static talk.c -o static"), Succeeds());
  int job = 0;
  for (const std::string command : {"./talk", "--no-mpi sh -c './talk; :'", "./static",
                                    "--script ./talk", "--script mpirun ./talk"}) {
    SCOPED_TRACE(command);
    ASSERT_THAT(sh("beoctl run -d -np 1 " + command), Succeeds());
    EXPECT_TRUE(log_shows(*this, ++job, "b\n"));
    EXPECT_THAT(sh("beoctl kill -9 last && beoctl logs"), Prints("a\r\tb\n"));
  }
  EXPECT_THAT(
      sh("head -c 3M /dev/urandom >data; beoctl wait $(beoctl run -d -np 1 gzip -c data) && "
         "beoctl logs | gunzip | cmp - data"),
      Succeeds());
}

TEST_F(Output, StdoutAndStderrKeepTheirOrderInOnePlace) {
  write("both", "#!/bin/sh\nfor i in $(seq 1 2 999); do echo $i; echo $((i + 1)) >&2; done\n");
  EXPECT_THAT(sh("beoctl run -np 1 ./both 2>&1 | cmp - <(seq 1000)"), Succeeds());
  EXPECT_THAT(sh("beoctl wait $(beoctl run -d -np 1 -o out ./both) && cmp out <(seq 1000)"),
              Succeeds());
  EXPECT_THAT(sh("beoctl run -np 1 ./both 2>/dev/null | cmp - <(seq 1 2 999)"), Succeeds());
  EXPECT_THAT(sh("beoctl run -np 1 -o out ./both 2>&1 >/dev/null | wc -l"), Prints("500\n"));
  EXPECT_THAT(sh("beoctl run -np 1 ./both &>/dev/null; beoctl logs 2>/dev/null | wc -l"),
              Prints("500\n"));
}

TEST_F(Output, VeryLongLinesStayWhole) {
  write("long", "#!/bin/sh\nhead -c 20000000 /dev/zero | tr '\\0' $BEO_RANK; echo\n");
  EXPECT_THAT(sh("beoctl run -np 6 ./long >out; tr -s 0-9 <out | sort | xargs; wc -c <out"),
              Prints("0 1 2 3 4 5\n120000006\n"));
  EXPECT_THAT(sh("beoctl logs --tail 2 | wc -c"), Prints("40000002\n"));
  EXPECT_THAT(sh("beoctl run --array 1 -np 2 ./long | tr -s 0-9 | sort"), Prints("0\n1\n"));
}

TEST_F(Output, AFlippedByteCostsAFewLinesAndFailsTheCommand) {
  write("flip",
        "#!/bin/sh\nprintf '\\377' | dd of=$BEO_STATE_DIR/controller/jobs/$1/0000000000000000.out "
        "bs=1 seek=30000 conv=notrunc status=none\n");
  ASSERT_THAT(sh("(beoctl run -np 1 seq 100000 && beoctl run --array 7 seq 100000) >/dev/null && "
                 "./flip 1 && ./flip 2.7"),
              Succeeds());
  for (const std::string job : {"1", "2", "2.7"}) {
    EXPECT_THAT(sh("beoctl logs " + job + " >out"), Fails(1, HasSubstr("the log is damaged")));
    EXPECT_GT(std::stoi(sh("wc -l <out").out), 99'500);
    EXPECT_THAT(sh("diff out <(seq 100000) | grep '^<'").out, IsEmpty());
  }
}

TEST_F(Output, AJobThatDoesNotStartLeavesItsFileAlone) {
  EXPECT_THAT(sh("echo old >out; beoctl run -np 1 -o out ./none; beoctl run -np 1 -o new ./none; "
                 "cat out; test ! -e new"),
              Prints("old\n"));
  EXPECT_THAT(sh("beoctl run -np 1 -o 'out.%A' true"), Fails(125, HasSubstr("the pattern %A")));
  EXPECT_THAT(sh("beoctl run -np 1 -o '5%%j-%j' true; ls 5*"), Prints("5%j-3\n"));
}

TEST_F(Output, TwoLiveJobsCannotHaveOneFile) {
  ASSERT_THAT(sh("ln -s out link; beoctl run -d -np 1 -o out sh -c 'echo first; exec sleep 1000' "
                 "&& ls out"),
              Succeeds());
  ASSERT_THAT(sh("kill -9 " + json("beoctl status --json")["pid"].dump()), Succeeds());
  for (const std::string name : {"out", "../work/./out", "link"})
    EXPECT_THAT(sh("beoctl run -np 1 -o " + name + " true"),
                Fails(125, HasSubstr("job 1 has not ended")));
  EXPECT_THAT(
      sh("until [ -s out ]; do sleep 0.02; done; ln out hard; beoctl run -np 1 -o hard echo over"),
      Fails(125, HasSubstr("another job writes it")));
  EXPECT_THAT(sh("beoctl kill 1; cat out; beoctl run -np 1 -o out echo second >&2; cat out"),
              Prints("first\nbeoctl: job 1 was cancelled by beoctl kill\nsecond\n"));
}

TEST_F(Output, AFileThatIsCutOrRemovedIsWrittenAgainAndOneThatIsReplacedFailsItsJob) {
  const auto after = [&](const std::string& change) {
    return sh(
        "rm -f out; beoctl run -np 1 -o out sh -c 'echo a; until [ -s out ]; do sleep 0.02; "
        "done; " +
        change + "; echo b' >&2 && cat out");
  };
  EXPECT_THAT(after(": >out"), Prints("a\nb\n"));
  EXPECT_THAT(after("rm out"), Prints("a\nb\n"));
  EXPECT_THAT(after("sed -i s/a/A/ out"), Fails(125, HasSubstr("has taken its name")));
}

TEST_F(Output, TheFileEndsWithTheReportOfAFailure) {
  EXPECT_THAT(sh("beoctl wait $(beoctl run -d -np 1 -o out sh -c 'echo no; exit 3') 2>report; "
                 "(echo no; cat report) | cmp - out && head -n1 report"),
              Prints(HasSubstr("job 1 failed: rank 0")));
}

TEST_F(Output, AJobFailsWhenAClientThatItNeedsIsKilled) {
  const Process reader = start("mkfifo pipe; exec cat <>pipe");
  const Process writer = start(
      "(until [ -e id ]; do sleep 0.02; done; echo line; exec sleep 1000) | { beoctl run -d -np 1 "
      "cat; touch id; }");
  ASSERT_TRUE(log_shows(*this, 1, "line"));
  ASSERT_TRUE(eventually([&] { return sh("test -p pipe").code == 0; }));
  ASSERT_THAT(
      sh("beoctl run -d -np 1 -o pipe sh -c 'until [ -e stop ]; do sleep 0.02; done; echo late'"),
      Succeeds());
  for (const ProcessEntry& process : processes()) {
    if (process.command.starts_with("beoctl run -d")) kill(process.pid, SIGKILL);
  }
  EXPECT_THAT(sh("touch stop; beoctl wait 2"), Fails(125, HasSubstr("that wrote it is gone")));
  EXPECT_THAT(sh("beoctl wait 1"), Fails(130, HasSubstr("its input was cut off")));
}

TEST_F(Output, AnArrayKeepsToOneCapAndEvictsNoOtherLog) {
  write("../.config/beo/beo.toml", "[logs]\njob_limit = \"2M\"\ntotal_limit = \"8M\"\n");
  ASSERT_THAT(sh("beoctl run -np 1 echo precious"), Succeeds());
  EXPECT_THAT(sh("beoctl wait $(beoctl run -d --array 1-200%4 sh -c 'seq 20000; [ $BEO_ARRAY_INDEX "
                 "!= 50 ]')"),
              Exits(1));
  EXPECT_LE(std::stoi(sh("cat $BEO_STATE_DIR/controller/jobs/2*/* | wc -c").out), 2'100'000);
  EXPECT_THAT(sh("beoctl logs 1; for i in 1 50 200; do beoctl logs 2.$i | wc -l; done"),
              Prints("precious\n20000\n20000\n20000\n"));
}

}  // namespace
}  // namespace beo::testing
