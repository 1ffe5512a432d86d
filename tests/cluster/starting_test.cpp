// Any command starts the controller, when it should.
#include <csignal>

#include "tests/cluster/harness/clusters.h"

namespace beo::testing {
namespace {

using Starting = Practice;

TEST_F(Starting, AgentsFollowAControllerWhosePortWasTaken) {
  configure_own_port();
  const auto status = json("beoctl up --local 2 --json");
  const std::string port = status["port"].dump();
  ASSERT_THAT(sh("rm ../.config/beo/beo.toml; kill -9 " + status["pid"].dump()), Succeeds());
  write("squat", R"(#!/usr/bin/python3
import signal, socket, sys
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
print("taken", flush=True)
signal.pause()
)");
  Process squatter = start("until ./squat " + port + "; do sleep 0.1; done");
  ASSERT_TRUE(squatter.await_output("taken\n"));
  EXPECT_THAT(sh("beoctl up >&2 && beoctl run -np 1 -w local2 echo hi"), Prints("hi\n"));
  EXPECT_NE(json("beoctl status --json")["port"], status["port"]);
}

// Kills the controller, and has `down` come while `client` is about to start another.
void overtake_with_down(Cluster& cluster, Process& client) {
  // Whoever starts a controller needs this lock first.
  Process lock =
      cluster.start(R"(exec flock -F "$BEO_STATE_DIR"/programs sh -c 'echo held; exec cat')");
  ASSERT_TRUE(lock.await_output("held"));
  ASSERT_THAT(cluster.sh(R"(pid=$(<"$BEO_STATE_DIR"/controller/lock); kill -9 $pid
      while ps -o state= -p $pid | grep -qv Z; do sleep 0.02; done; touch killed)"),
              Succeeds());
  ASSERT_TRUE(eventually(
      [&] { return cluster.sh("grep -- \"-> FLOCK.* $(<pid) \" /proc/locks").code == 0; }));
  client.signal(SIGSTOP);
  ASSERT_TRUE(eventually([&] { return cluster.sh("ps -o state= -p $(<pid)").out == "T\n"; }));
  lock.close_stdin();
  EXPECT_THAT(cluster.sh("beoctl down --force"), Succeeds());
  client.signal(SIGCONT);
}

TEST_F(Starting, ACommandOvertakenByDownDoesNotUndoIt) {
  for (const std::string command :
       {"exec beoctl logs -f",
        "echo ready; until rm killed; do sleep 0.02; done; exec beoctl status",
        "echo ready; until rm killed; do sleep 0.02; done; exec beoctl metrics"}) {
    ASSERT_THAT(sh("rm -f killed; beoctl run -d -np 1 sh -c 'echo ready; exec sleep 1000'"),
                Succeeds());
    Process client = start("echo $$ >pid; " + command);
    ASSERT_TRUE(client.await_output("ready"));
    ASSERT_NO_FATAL_FAILURE(overtake_with_down(*this, client));
    const Result result = client.wait();
    EXPECT_THAT(result.out + result.err, HasSubstr("stopped")) << command;
    EXPECT_EQ(json("beoctl status --json")["running"], false) << command;
  }
}

TEST_F(Starting, CommandsTypedAtOnceStartOneController) {
  EXPECT_THAT(
      sh("for i in 1 2 3 4 5 6; do beoctl up --json | grep '\"pid\"' & done | sort -u | wc -l"),
      Prints("1\n"));
}

}  // namespace
}  // namespace beo::testing
