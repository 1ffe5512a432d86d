#include "daemon/controller/nodes/agent_restarter.h"

#include <algorithm>
#include <thread>

#include "lib/base/log.h"
#include "lib/hosts/by_cause.h"

namespace beo::controller {
namespace {

constexpr Millis time_to_reconnect{1000};
constexpr Millis longest_pause{15'000};
constexpr int most_threads = 64;

}  // namespace

void AgentRestarter::tick(Time now) {
  std::erase_if(attempts_, [&](const auto& entry) {
    const Node* const node = roster_.find(entry.first);
    return !entry.second.busy && (node == nullptr || node->linked);
  });
  if (!enabled_) return;
  for (const Node* node : roster_.all()) {
    if (node->linked) continue;
    Attempts& attempts =
        attempts_.try_emplace(node->name(), Attempts{now + time_to_reconnect}).first->second;
    if (!attempts.busy && now >= attempts.next_try && threads_ < most_threads)
      begin(*node, attempts);
  }
}

void AgentRestarter::hurry(const std::string& node, Time now) {
  Attempts& attempts = attempts_[node];
  attempts.next_try = now;
  attempts.failed = false;
}

bool AgentRestarter::has_failed(const std::string& node) const {
  const auto found = attempts_.find(node);
  return found != attempts_.end() && found->second.failed;
}

void AgentRestarter::begin(const Node& node, Attempts& attempts) {
  const auto work = [this, name = node.name(), attempt = prepare_(node)] {
    std::optional<Error> error;
    try {
      error = attempt();
    } catch (const std::exception& thrown) {
      error = Error(thrown.what());
    }
    loop_.post([this, name, error] { finish(name, error); });
  };
  try {
    std::thread(work).detach();
  } catch (const std::system_error&) {  // at the limit of processes
    attempts.next_try = Clock::now() + longest_pause;
    return;
  }
  attempts.busy = true;
  ++threads_;
}

void AgentRestarter::finish(const std::string& name, const std::optional<Error>& error) {
  --threads_;
  Attempts& attempts = attempts_[name];
  attempts.busy = false;
  attempts.failed = error.has_value();
  attempts.next_try = Clock::now() + attempts.pause;
  attempts.pause = std::min(attempts.pause * 3 / 2, longest_pause);
  if (Node* const node = roster_.find(name); node != nullptr && !node->linked && error) {
    std::string note = with_hosts(error->what(), name);
    note = note.substr(0, note.find('\n'));
    if (node->note != note) log("{}: cannot start its agent: {}", name, note);
    node->note = note;
  }
  tick(Clock::now());
  on_result_();
}

}  // namespace beo::controller
