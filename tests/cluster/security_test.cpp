// Who gets nothing. Every peer here is the test's own, on loopback or on the testbed.
#include <csignal>
#include <future>
#include <thread>

#include "lib/base/os/files.h"
#include "lib/net/tls.h"
#include "lib/state/agent_folder.h"
#include "lib/wire/control.pb.h"
#include "lib/wire/link.pb.h"
#include "tests/cluster/harness/clusters.h"

namespace beo::testing {
namespace {

// Calls the controller's port as an agent would, and says whatever the test wants.
class Impostor {
 public:
  explicit Impostor(const wire::Enrolment& as) {
    signal(SIGPIPE, SIG_IGN);
    std::promise<bool> linked;
    net::connect_tls(loop_, "127.0.0.1", static_cast<int>(as.controller_port()), as.node(),
                     as.key(), [&](net::TlsLink link) {
                       channel_ = std::move(link.channel);
                       if (channel_)
                         channel_->start({[](std::string_view) {},
                                          [this](const std::string&) { was_cut_ = true; }});
                       linked.set_value(channel_ != nullptr);
                     });
    thread_ = std::jthread([this] { loop_.run(); });
    got_in_ = linked.get_future().get();
  }
  ~Impostor() {
    loop_.post([this] { loop_.stop(); });
  }

  void say(const auto& message) {
    loop_.post([this, message] { channel_->send(message); });
  }

  void greet() {
    wire::FromAgent message;
    message.mutable_hello()->set_protocol(wire::protocol_version);
    message.mutable_hello()->mutable_topology()->add_cores()->add_cpus(0);
    say(message);
  }

  [[nodiscard]] bool got_in() const { return got_in_; }
  [[nodiscard]] bool was_cut() const { return was_cut_; }

 private:
  net::Loop loop_;
  std::unique_ptr<net::Channel> channel_;
  bool got_in_ = false;
  std::atomic<bool> was_cut_ = false;
  std::jthread thread_;
};

class Peers : public Local {
 protected:
  std::string folder_of_agent(const std::string& node) {
    return lines(sh("echo \"$BEO_STATE_DIR\"/agents/*-" + node).out).at(0);
  }
  wire::Enrolment enrolment_of(const std::string& node) {
    return load_enrolment(folder_of_agent(node));
  }

  // The controller has heard all that came before.
  bool is_heard(Impostor& impostor, const std::string& node) {
    wire::FromAgent mark;
    mark.mutable_sample()->set_load1(777);
    return eventually([&] {
      impostor.say(mark);
      return json("beoctl nodes --json " + node)[0]["load1"] == 777;
    });
  }
};

TEST_F(Peers, NoKeyAWrongKeyAndARevokedKeyGetNothing) {
  const wire::Enrolment real = enrolment_of("local2");
  wire::Enrolment forged = real;
  forged.set_key(enrolment_of("local1").key());
  EXPECT_FALSE(Impostor(forged).got_in());
  forged.set_key("");
  EXPECT_FALSE(Impostor(forged).got_in());
  forged = real;
  forged.set_node("stranger");
  EXPECT_FALSE(Impostor(forged).got_in());
  write("plain_tls", R"(#!/usr/bin/python3
import socket, ssl, sys
context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
context.wrap_socket(socket.create_connection(("127.0.0.1", int(sys.argv[1]))))
)");
  EXPECT_THAT(sh("./plain_tls " + std::to_string(real.controller_port())),
              Fails(1, HasSubstr("ssl.SSL")));
  EXPECT_THAT(sh("grep -c 'local2 is' \"$BEO_STATE_DIR\"/controller/controller.log"),
              Prints("1\n"));

  Impostor thief(real);
  ASSERT_TRUE(thief.got_in());
  thief.greet();
  ASSERT_TRUE(is_heard(thief, "local2"));
  ASSERT_THAT(sh("beoctl node rm local2"), Succeeds());
  EXPECT_TRUE(eventually([&] { return thief.was_cut(); }));
  EXPECT_FALSE(Impostor(real).got_in());
  ASSERT_THAT(sh("beoctl up --local 2"), Succeeds());
  EXPECT_FALSE(Impostor(real).got_in());
}

TEST_F(Peers, ANodeCannotSpeakForAnotherOrSubmitAJob) {
  write("quiet", "#!/bin/sh\necho ready; until [ -e stop ]; do sleep 0.05; done; echo done\n");
  ASSERT_THAT(sh("beoctl run -d -np 1 -w local1 ./quiet"), Succeeds());
  ASSERT_TRUE(log_shows(*this, 1, "ready"));
  Impostor local2(enrolment_of("local2"));
  ASSERT_TRUE(local2.got_in());
  local2.greet();
  for (const wire::Role role : {wire::RANKS, wire::CHECKS}) {
    wire::FromAgent message;
    wire::FromStep& news = *message.mutable_step();
    news.mutable_id()->set_job(1);
    news.mutable_id()->set_attempt(1);
    news.mutable_id()->set_role(role);
    news.mutable_output()->set_sequence(99);
    news.mutable_output()->add_chunks()->set_data("forged\n");
    local2.say(message);
    news.mutable_event()->mutable_exit()->set_exit_code(66);
    local2.say(message);
    news.mutable_event()->mutable_done();
    local2.say(message);
    news.mutable_gone();
    local2.say(message);
  }
  wire::Request request;
  request.set_protocol(wire::protocol_version);
  request.mutable_submit()->mutable_command()->add_argv("true");
  local2.say(request);
  ASSERT_TRUE(is_heard(local2, "local2"));

  EXPECT_NE(json("beoctl nodes --json local1")[0]["load1"], 777);
  EXPECT_THAT(sh("touch stop; beoctl wait 1 && beoctl logs 1"), Prints("ready\ndone\n"));
  EXPECT_THAT(json("beoctl jobs -a --json"), SizeIs(1));
}

using FalseHead = Practice;

TEST_F(FalseHead, AnAgentObeysNoControllerThatLacksItsKey) {
  configure_own_port();
  const auto status = json("beoctl up --local 3 --json");

  // It tells whoever completes a handshake to exit and delete its files.
  write("false_controller", R"(#!/usr/bin/python3
import socket, ssl, sys
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("cert", "key")
listener = socket.socket()
listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
listener.bind(("127.0.0.1", int(sys.argv[1])))
listener.listen()
while True:
    try:
        with context.wrap_socket(listener.accept()[0], server_side=True) as link:
            print("called", flush=True)
            link.sendall(bytes([4, 0, 0, 0, 0x1A, 2, 8, 1]))
            if link.recv(1):
                print("the agent spoke", flush=True)
    except OSError:
        pass
)");
  ASSERT_THAT(sh("openssl req -x509 -newkey ed25519 -nodes -subj /CN=head -keyout key -out cert"),
              Succeeds());

  ASSERT_THAT(sh("kill -9 " + status["pid"].dump()), Succeeds());
  {
    const Process server =
        start("until ./false_controller " + status["port"].dump() + "; do sleep 0.1; done");
    // Some of the four agents have then called again.
    EXPECT_TRUE(eventually([&] { return lines(server.out()).size() > 12; }));
    EXPECT_THAT(lines(server.out()), Each("called"));
  }
  EXPECT_THAT(sh("beoctl run -np 1 -w local1 echo hi"), Prints("hi\n"));
  EXPECT_THAT(sh("cat \"$BEO_STATE_DIR\"/agents/*/agent.log | grep -c started"), Prints("4\n"));
}

using Outsiders = Hosts;

TEST_F(Outsiders, AnotherUserCannotSubmitAttachOrRead) {
  ASSERT_THAT(sh("PASSWORD=hunter2 beoctl run -d -np 2 -w 'node[1-2]' ./count"), Succeeds());
  ASSERT_TRUE(log_shows(*this, 1, "rank 1 line 1"));
  const std::string state = json("beoctl status --json")["state_dir"];
  for (const char* command : {"run true", "exec id", "attach 1", "logs 1", "kill 1", "down"}) {
    const Result result = guest_on("head", "BEO_STATE_DIR=" + state + " beoctl " + command);
    EXPECT_NE(result.code, 0) << command;
    EXPECT_EQ(result.out, "");
    EXPECT_THAT(result.err, HasSubstr("belongs to another user"));
  }
  const std::string search =
      "grep -rlas 'hunte[r]2' /var/tmp /tmp /dev/shm /proc/[0-9]*/{environ,cmdline}; :";
  for (const char* host : {"head", "node1"}) {
    EXPECT_THAT(sh_on(host, search), Prints(Not(""))) << host;
    EXPECT_THAT(guest_on(host, search), Prints("")) << host;
    // Also if the top folder were open.
    EXPECT_THAT(sh_on(host, "find " + state + " -maxdepth 2 ! -type l -perm /077"), Prints(""));
  }
  EXPECT_THAT(sh("touch stop; beoctl wait 1"), Succeeds());
  EXPECT_THAT(json("beoctl jobs -a --json"), SizeIs(1));
}

TEST_F(Outsiders, GarbageAndIdleConnectionsDisturbNoJobAndKeepNoAgentOut) {
  write("flood", R"(#!/usr/bin/python3
import os, random, selectors, socket, time
def call():
    return socket.create_connection(("head", 7477))
idle = selectors.DefaultSelector()
for _ in range(700):
    idle.register(call(), selectors.EVENT_READ)
print("flooding", flush=True)
dice, end = random.Random(1), time.monotonic() + 120
starts = [b"", b"\x16\x03\x01\xff\xff\x01", b"\xff\xff\xff\x7f", b"GET / HTTP/1.1\r\n"]
while time.monotonic() < end and not os.path.exists("stop"):
    for key, _ in idle.select(0):
        idle.unregister(key.fileobj).fileobj.close()
        idle.register(call(), selectors.EVENT_READ)
    try:
        with call() as noisy:
            noisy.sendall(dice.choice(starts) + dice.randbytes(dice.randrange(70000)))
    except OSError:
        pass
    time.sleep(0.02)
)");
  Process run = start("beoctl run -np 4 -w 'node[1-2]' ./count");
  ASSERT_TRUE(run.await_output("rank 3 line 1"));
  const auto controller = json("beoctl status --json")["pid"];
  Process silent = start_on("node2", "cat </dev/tcp/head/7477");
  Process flood = start_on("node3", "./flood");
  ASSERT_TRUE(flood.await_output("flooding"));
  EXPECT_TRUE(eventually([&] {
    const size_t held =
        lines(sh("ss -Htn state established '( sport = 7477 )' dst node3").out).size();
    return held > 500 && held <= 513;  // one is the agent's
  }));
  ASSERT_EQ(kill_on("node1", "beod agent"), 1);
  EXPECT_TRUE(eventually([&] {
    return sh("grep -c 'node1 is up' /var/tmp/beo-*/controller/controller.log").out == "2\n";
  }));
  EXPECT_THAT(sh("beoctl run -np 2 -w 'node[1-2]' ./ring"), Succeeds());
  EXPECT_TRUE(flood.running()) << flood.err();
  ASSERT_THAT(sh("touch stop"), Succeeds());
  const Result result = run.wait();
  EXPECT_THAT(result, Succeeds());
  EXPECT_TRUE(counts_in_full(result.out, 4));
  EXPECT_THAT(flood.wait(), Succeeds());
  EXPECT_THAT(silent.wait(), Prints(""));
  EXPECT_EQ(json("beoctl status --json")["pid"], controller);
}

using PreparedFolder = Testbed;

TEST_F(PreparedFolder, OfAnotherUserIsRefusedAndStaysEmpty) {
  const std::string folder = "/var/tmp/beo-$(id -u breca)";
  ASSERT_THAT(guest_on("head", "umask 0; mkdir -p /tmp/offer " + folder + "/controller"),
              Succeeds());
  EXPECT_THAT(sh("beoctl up"), Fails(1, HasSubstr("belongs to another user")));
  EXPECT_THAT(sh("BEO_STATE_DIR=/tmp/offer beoctl up"), Fails(1, HasSubstr("another user")));
  // A link leads to a folder that is the owner's, but its maker could point it elsewhere.
  ASSERT_THAT(sh("mkdir -m 700 /tmp/own"), Succeeds());
  ASSERT_THAT(guest_on("head", "ln -s /tmp/own /tmp/link"), Succeeds());
  EXPECT_THAT(sh("BEO_STATE_DIR=/tmp/link beoctl up"), Fails(1, HasSubstr("another user made")));
  EXPECT_THAT(root_on("head", "find /tmp/offer /tmp/own " + folder + " -type f"), Prints(""));
  EXPECT_THAT(processes_on("head"), IsEmpty());

  ASSERT_THAT(guest_on("node1", "umask 0; mkdir " + folder), Succeeds());
  EXPECT_THAT(sh("BEO_STATE_DIR=/tmp/own beoctl node add node1"),
              Fails(1, HasSubstr("belongs to another user")));
  EXPECT_THAT(root_on("node1", "find " + folder + " -mindepth 1"), Prints(""));
}

}  // namespace
}  // namespace beo::testing
