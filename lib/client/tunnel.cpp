#include "lib/client/tunnel.h"

#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include "lib/base/process.h"
#include "lib/base/text.h"
#include "lib/base/unix_socket.h"
#include "lib/client/head_command.h"
#include "lib/client/signals.h"
#include "lib/client/terminal.h"
#include "lib/ssh/questions.h"
#include "lib/wire/control.pb.h"
#include "lib/wire/frame_socket.h"
#include "lib/wire/problem.h"

namespace beo::client {
namespace {

constexpr size_t most_queued = 1 << 20;
constexpr Millis retry_pause{1000};
// Refused logins in quick succession get an address banned.
constexpr Millis pause_after_refusal{30'000};
constexpr Millis time_for_last_words{3000};

void tell(wire::FrameSocket& client, const wire::LinkNews& news) {
  wire::Reply reply;
  *reply.mutable_link() = news;
  client.send(reply.SerializeAsString());
}

void await_client(wire::FrameSocket& client, Poller& poller, bool may_read) {
  if (may_read) {
    poller.on(client.fd(), client.wanted_events(), [&] { client.transfer(); });
  } else if (client.has_unsent()) {
    poller.on(client.fd(), POLLOUT, [&] { client.flush(); });
  }
  poller.wait();
}

// Whole frames only, so that heartbeats and news of a failure can go between them.
void relay(wire::FrameSocket& client, HeadCommand& bridge) {
  SshChannel& channel = bridge.channel();
  wire::FrameReader replies;
  std::string requests;
  std::string complaints;
  Time next_heartbeat;
  std::optional<Time> leave_at;
  while (!leave_at || Clock::now() < *leave_at) {
    channel.tick();
    while (const auto frame = client.next()) wire::append_frame(requests, *frame);
    if (requests.empty() && !leave_at && Clock::now() >= next_heartbeat) {
      wire::append_frame(requests, "");
      next_heartbeat = Clock::now() + tunnel_heartbeat;
    }
    channel.write(requests);
    if (!client.is_open() && !leave_at) leave_at = Clock::now() + time_for_last_words;
    if (leave_at && requests.empty()) channel.end_input();

    if (!client.has_unsent() || !client.is_open()) replies.feed(bridge.read(false));
    while (const auto frame = replies.next()) client.send(*frame);
    complaints = (complaints + bridge.read(true)).substr(0, 300);
    if (const auto status = channel.status()) {
      if (*status == 0) return;
      throw Error("beoctl there failed: " + printable(first_line(complaints)),
                  "install the same version of beoctl here and on {host}");
    }
    Poller poller;
    channel.arm(poller);
    await_client(client, poller, requests.size() < most_queued);
  }
}

void serve_client(wire::FrameSocket client, const DistantHead& head, bool is_a_retry) {
  bool was_open = false;
  wire::LinkNews failure;
  try {
    SshSession session = log_in(head);
    HeadCommand bridge(session, head, {"bridge"});
    tell(client, {});
    was_open = true;
    relay(client, bridge);
  } catch (const Error& error) {
    const auto* const ssh = dynamic_cast<const SshError*>(&error);
    *failure.mutable_trouble() = wire::to_problem(about_head(head, error));
    failure.set_needs_answers(ssh != nullptr && (needs_answers(ssh->trouble()) ||
                                                 ssh->kind() == SshFailure::login_refused ||
                                                 ssh->kind() == SshFailure::changed_host_key));
    tell(client, failure);
  }
  while (client.is_open() && client.has_unsent()) {
    Poller poller;
    await_client(client, poller, false);
  }
  if (!is_a_retry || (was_open && !failure.has_trouble())) return;
  const Millis pause = failure.needs_answers() ? pause_after_refusal : retry_pause;
  std::ignore = is_broken(client.fd(), static_cast<int>(pause.count()));
}

}  // namespace

Fd start_tunnel(const DistantHead& head, bool is_a_retry) {
  auto [ours, theirs] = socket_pair("cannot create a socket");
  const pid_t child = fork();
  if (child < 0) throw_errno("cannot start a process");
  if (child > 0) {
    wait_for(child);
    return std::move(ours);
  }
  setsid();
  if (fork() != 0) _exit(0);
  forget_signals();
  signal(SIGPIPE, SIG_IGN);
  std::vector<int> descriptors{-1, -1, -1, theirs.get()};
  arrange_descriptors(descriptors);
  try {
    serve_client(wire::FrameSocket(Fd(3)), head, is_a_retry);
  } catch (const std::exception&) {
    _exit(exit_code::failure);
  }
  _exit(0);
}

}  // namespace beo::client
