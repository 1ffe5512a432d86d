// The limits on input in docs/security.md. Past each comes a refusal, within caps on memory and CPU
// time.
#include "tests/cluster/harness/clusters.h"

namespace beo::testing {
namespace {

class Limits : public Local {
 protected:
  // The sanitizers reserve terabytes of addresses.
  Result capped(const std::string& command) {
    return sh((is_sanitized ? "ulimit -t 20; " : "ulimit -t 3 -v 300000; ") + command);
  }

  void expect_an_unharmed_controller() {
    const std::string pid = json("beoctl status --json")["pid"].dump();
    const Result peak = sh("awk '/VmHWM/ { print $2 }' /proc/" + pid + "/status");
    if (!is_sanitized) EXPECT_LT(std::stoi(peak.out), 200'000) << "the controller's KB";
    EXPECT_THAT(sh("grep -c 'started on port' \"$BEO_STATE_DIR\"/controller/controller.log"),
                Prints("1\n"));
  }

  void TearDown() override {
    EXPECT_NO_THROW(expect_an_unharmed_controller());
    Local::TearDown();
  }
};

TEST_F(Limits, HostLists) {
  for (const char* list : {"'node[1-999999999]'", "'a[1-999]b[1-999]c[1-999]'", "'n[1-65537]'",
                           "'a[1-40000],b[1-40000]'"}) {
    for (const char* command : {"node add ", "nodes ", "node rm ", "machinefile -w "})
      EXPECT_THAT(capped(std::string("beoctl ") + command + list), Fails(2, HasSubstr("65536")));
    EXPECT_THAT(capped(std::string("beoctl run -w ") + list + " true"),
                Fails(125, HasSubstr("65536")));
  }
  EXPECT_THAT(capped("beoctl nodes $(yes 'n[1-65536]' | head -10000 | paste -sd,)"),
              Fails(2, HasSubstr("1000000")));
  EXPECT_THAT(capped("beoctl nodes 'n[1-65536]'"), Fails(1, HasSubstr("n1 is not a node")));
  EXPECT_THAT(capped("beoctl nodes " + std::string(256, 'n')), Fails(2, HasSubstr("255")));
  EXPECT_THAT(capped("beoctl nodes '" + std::string(250, 'n') + "[1-65536]'"),
              Fails(1, HasSubstr("limit of 16 MiB")));
}

TEST_F(Limits, RanksAndTasks) {
  for (const char* flag : {"-np", "-N", "-ppn"})
    EXPECT_THAT(capped(std::string("beoctl run ") + flag + " 2000000000 true"),
                Fails(125, HasSubstr("from 1 to 65536")));
  EXPECT_THAT(capped("beoctl run -np 65536 true"), Fails(125, HasSubstr("1024")));
  EXPECT_THAT(capped("beoctl run -N 3 -ppn 65536 true"), Fails(125, HasSubstr("at most 65536")));
  EXPECT_THAT(capped("beoctl run -w local1:1000001 true"), Fails(125, HasSubstr("1000000")));
  EXPECT_THAT(capped("beoctl up --local 257"), Fails(2, HasSubstr("256")));
  EXPECT_THAT(capped("beoctl up --local 1 --slots 4097"), Fails(2, HasSubstr("4096")));
  EXPECT_THAT(capped("beoctl run --mpmd -np 65536 true : -np 65536 true"),
              Fails(125, HasSubstr("65536")));
  for (const char* tasks : {"1-2000000000", "0-1000000", "1-999999,1-999999,2000000-2999999"})
    EXPECT_THAT(capped(std::string("beoctl run --array ") + tasks + " true"),
                Fails(125, HasSubstr("1000000")));
  EXPECT_THAT(capped("beoctl run --dry-run --array 1-1000000 true"), Succeeds());
  ASSERT_THAT(sh("beoctl run -np 1 echo hi"), Succeeds());
  EXPECT_THAT(capped("beoctl logs --rank 0-2000000000"), Exits(2));
}

TEST_F(Limits, ArgumentsAndEnvironmentMayBeAsLargeAsLinuxAllows) {
  const std::string word = "ulimit -s 65536; w=$(printf %0100000d 0); ";
  EXPECT_THAT(capped(word + "beoctl run -np 2 -ppn 1 sh -c 'echo $#' - $(yes $w | head -55)"),
              Prints("55\n55\n"));
  EXPECT_THAT(capped(word + "for i in {1..55}; do export V$i=$w; done; "
                            "beoctl run -np 2 -ppn 1 sh -c 'echo ${#V55}'"),
              Prints("100000\n100000\n"));
}

TEST_F(Limits, Files) {
  EXPECT_THAT(capped("BEO_CONFIG=/dev/zero beoctl nodes"), Fails(1, HasSubstr("131072 bytes")));
  write("deep.toml", "a = " + std::string(100'000, '['));
  EXPECT_THAT(capped("BEO_CONFIG=deep.toml beoctl nodes"),
              Fails(1, HasSubstr("nested too deeply")));
  EXPECT_THAT(capped("printf 'a.%.0s' {1..50000} >dots.toml; echo a=1 >>dots.toml; "
                     "BEO_CONFIG=dots.toml beoctl nodes"),
              Fails(1, HasSubstr("nested too deeply")));
  EXPECT_THAT(
      capped("{ echo '[groups]'; for i in {1..3000}; do echo \"g$i = 'n$i-[1-65536]'\"; done; } "
             ">groups.toml; BEO_CONFIG=groups.toml beoctl nodes"),
      Fails(1, HasSubstr("groups.toml:")));
  EXPECT_THAT(capped("{ echo '[groups]'; for i in {1..101}; do echo \"g$i = '@g$((i + 1))'\"; "
                     "done; } >chain.toml; BEO_CONFIG=chain.toml beoctl nodes"),
              Fails(1, HasSubstr("nested too deeply")));
  EXPECT_THAT(capped("beoctl run -f /dev/zero true"), Fails(125, HasSubstr("16777216 bytes")));
  EXPECT_THAT(capped("seq -f n%g 70000 >hosts; beoctl run -f hosts true"),
              Fails(125, HasSubstr("65536")));
}

TEST_F(Limits, AMessage) {
  write("shout", R"(#!/usr/bin/python3
import os, socket
link = socket.socket(socket.AF_UNIX)
link.connect(os.environ["BEO_STATE_DIR"] + "/controller/socket")
link.sendall(b"\xff\xff\xff\xff")
print(link.recv(1))
)");
  EXPECT_THAT(sh("./shout"), Prints("b''\n"));
}

}  // namespace
}  // namespace beo::testing
