#include "lib/client/distant_head.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "lib/base/ipv4.h"
#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/base/os/unix_socket.h"
#include "lib/base/text.h"
#include "lib/client/head_command.h"
#include "lib/client/terminal.h"
#include "lib/hosts/by_cause.h"
#include "lib/hosts/hostlist.h"
#include "lib/ssh/questions.h"
#include "lib/state/agent_folder.h"
#include "lib/state/folder.h"
#include "lib/state/places.h"
#include "lib/system/account.h"
#include "lib/wire/control.pb.h"
#include "lib/wire/frame_socket.h"
#include "lib/wire/problem.h"

namespace beo::client {
namespace {

constexpr Millis time_to_log_in{10'000};

SshTarget parse_head(const std::string& text) {
  const size_t at = text.rfind('@');
  SshTarget target{.host = text.substr(at + 1)};
  if (at != std::string::npos) target.user = text.substr(0, at);
  if (std::ranges::count(target.host, ':') == 1) {
    const size_t colon = target.host.find(':');
    const int64_t port = parse_integer(target.host.substr(colon + 1)).value_or(0);
    target.port = port > 0 && port < 65536 ? static_cast<int>(port) : -1;
    target.host.erase(colon);
  }
  if (target.host.empty() || target.port < 0 ||
      (at != std::string::npos && !is_user_name(target.user)))
    throw usage_error("--head and BEO_HEAD take [USER@]HOST[:PORT], not " + printable(text));
  return target;
}

std::optional<DistantHead> head_of_own_agent() {
  for (const std::string& root : existing_roots()) {
    for (const std::string& name : list_folder(root + "/agents")) {
      const std::string folder = root + "/agents/" + name;
      if (!file_exists(folder + "/enrolment")) continue;
      const wire::Enrolment enrolment = load_enrolment(folder);
      const auto& addresses = enrolment.controller_addresses();
      if (addresses.empty() || is_loopback(addresses[0])) continue;
      return DistantHead{{enrolment.head(), enrolment.head_user()}, addresses[0]};
    }
  }
  return std::nullopt;
}

std::optional<DistantHead> head_of_this_worker() {
  if (variable("BEO_STATE_DIR") || find_controller_root()) return std::nullopt;
  if (auto head = head_of_own_agent()) return head;
  const auto name = other_head();
  return name ? std::optional(DistantHead{{*name}}) : std::nullopt;
}

constexpr size_t most_queued = 1 << 20;
constexpr Millis retry_pause{1000};
// Refused logins in quick succession get an address banned.
constexpr Millis pause_after_refusal{30'000};
constexpr Millis time_for_last_words{3000};

void tell(wire::FrameSocket& client, const wire::LinkNews& news) {
  wire::Reply reply;
  *reply.mutable_link() = news;
  client.send(reply);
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

std::optional<DistantHead> find_distant_head() {
  if (const auto named = variable(head_variable)) {
    if (*named == ".") return std::nullopt;
    if (*named == called_as_head) {
      const auto real = head_of_this_worker();
      if (!real) return std::nullopt;
      throw Error(host_name() + " is not the head; " + real->target.host + " is",
                  "give that name to --head");
    }
    const SshTarget target = parse_head(*named);
    // A start-up file in a shared home sets it on the head too.
    const bool is_here = target.host == host_name() && target.port == 0 &&
                         (target.user.empty() || target.user == user_name());
    return is_here ? std::nullopt : std::optional(DistantHead{.target = target, .was_named = true});
  }
  return head_of_this_worker();
}

SshSession log_in(const DistantHead& head) {
  try {
    return {head.target, time_to_log_in, head.answers};
  } catch (const SshError& error) {
    if (error.kind() != SshFailure::no_such_name || head.address.empty()) throw;
  }
  SshAnswers answers = head.answers;
  for (const auto& [host, key] : head.answers.accepted_keys)
    answers.accepted_keys.emplace(head.address, key);
  return {{head.address, head.target.user}, time_to_log_in, answers};
}

SshSession log_in_asking(DistantHead& head) {
  for (SshQuestions questions(head.answers);;) {
    try {
      return log_in(head);
    } catch (const SshError& error) {
      if (questions.ask_about({{head.target.host, error.trouble()}}).empty())
        throw about_head(head, error);
    }
  }
}

Error about_head(const DistantHead& head, const Error& error) {
  const auto* const ssh = dynamic_cast<const SshError*>(&error);
  std::string fix = error.fix();
  if (ssh != nullptr && ssh->kind() == SshFailure::unknown_host_key)
    fix = "compare the fingerprint, and accept it: run this once at a terminal";
  if (!head.was_named) fix += "; or, for a cluster of this machine's own: export BEO_HEAD=.";
  const bool broke = ssh != nullptr && ssh->kind() == SshFailure::lost;
  const std::string start = broke ? "lost the link to {host}: " : "cannot reach the head, {host}: ";
  return for_hosts(Error(start + (broke ? ssh->trouble().detail : error.what()), fix),
                   {head.target.host});
}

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
