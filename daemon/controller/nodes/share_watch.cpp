#include "daemon/controller/nodes/share_watch.h"

#include <fmt/core.h>

#include <algorithm>

#include "lib/share/troubles.h"
#include "lib/wire/node_facts.h"
#include "lib/wire/problem.h"

namespace beo::controller {
namespace {

using namespace std::chrono_literals;

constexpr auto look_interval = 5s;
// A server that is merely busy can take seconds.
constexpr auto hung_after = 8s;
constexpr auto two_heartbeats = 2500ms;
// A proof writes, and so wakes the server's disks.
constexpr auto proof_interval = 30min;
constexpr auto proof_interval_if_bad = 20s;

std::string essence_of(const wire::ShareLook& look) {
  return fmt::format("{} {} {} {} {} {} {}", look.failure(), look.device(), look.inode(),
                     look.read_only(), look.noexec(), look.free_bytes() == 0,
                     look.free_inodes() == 0);
}

}  // namespace

void ShareWatch::follow_settings() {
  for (auto path = mounts_.begin(); path != mounts_.end();) {
    if (std::ranges::count(settings_.share_paths(), path->first) > 0) {
      ++path;
      continue;
    }
    for (const auto& [node, mount] : path->second) {
      if (mount.looking != 0) line_.close(node, mount.looking);
      if (Node* const known = roster_.find(node)) known->shares.erase(path->first);
    }
    path = mounts_.erase(path);
  }
  for (const std::string& path : settings_.share_paths()) {
    const auto [mounts, is_new] = mounts_.try_emplace(path);
    if (!is_new) continue;
    for (const Node* node : roster_.all()) {
      if (node->linked) mounts->second[node->name()];
    }
  }
}

std::shared_ptr<ShareWatch::Report> ShareWatch::check(const std::vector<std::string>& nodes,
                                                      Time now) {
  follow_settings();
  auto report = std::make_shared<Report>();
  for (const std::string& path : settings_.share_paths()) {
    rounds_.push_back({ShareRound(line_, path, roster_.head().name(), nodes, now), report, now});
    ++report->rounds_left;
  }
  return report;
}

void ShareWatch::node_linked(const std::string& node, Time now) {
  follow_settings();
  for (auto& [path, mounts] : mounts_) {
    Mount& mount = mounts[node];
    if (mount.looking != 0) line_.close(node, mount.looking);
    mount.last_look.clear();
    mount.unsettled = true;
    look(path, node, mount, now);
  }
}

void ShareWatch::node_down(const std::string& node, Time now) {
  for (Running& running : rounds_) running.round.node_down(node, now);
  for (auto& [path, mounts] : mounts_) mounts.erase(node);
  if (Node* const known = roster_.find(node)) known->shares.clear();
  conclude_rounds(now);
}

void ShareWatch::look(const std::string& path, const std::string& node, Mount& mount, Time now) {
  if (mount.looking == 0) mount.asked = now;
  mount.looking = line_.new_conversation();
  wire::ToProbe question;
  question.set_node(node);
  question.set_conversation(mount.looking);
  question.set_share(path);
  question.set_look(true);
  line_.ask(question);
}

void ShareWatch::on_answer(const std::string& node, const wire::FromProbe& answer, Time now) {
  for (Running& running : rounds_) running.round.on_answer(node, answer, now);
  conclude_rounds(now);
  for (auto& [path, mounts] : mounts_) {
    const auto mount = mounts.find(node);
    if (mount != mounts.end() && mount->second.looking == answer.conversation())
      on_look(path, node, answer, now);
  }
}

void ShareWatch::on_look(const std::string& path, const std::string& node,
                         const wire::FromProbe& answer, Time now) {
  Mounts& mounts = mounts_[path];
  Mount& mount = mounts[node];
  line_.close(node, std::exchange(mount.looking, 0));
  mount.next_look = now + look_interval;
  const std::string essence = essence_of(answer.look());
  if (std::exchange(mount.last_look, essence) == essence) return;
  const auto unsettle = [now](Mount& it) {
    it.next_proof = now;
    it.unsettled = true;
  };
  unsettle(mount);
  if (node == roster_.head().name()) {
    for (auto& [name, other] : mounts) unsettle(other);
  }
  prove_what_is_due(path, now);
}

void ShareWatch::prove_what_is_due(const std::string& path, Time now) {
  const auto is_under_way = [&](const Running& it) {
    return !it.report && it.round.evidence().path == path;
  };
  Mounts& mounts = mounts_[path];
  // The look that a hung node still owes will tell when to ask it again.
  const auto can_answer = [&](const Mount& mount) {
    return !mount.last_look.empty() && (mount.looking == 0 || now - mount.asked < 1s);
  };
  const auto head = mounts.find(roster_.head().name());
  if (head == mounts.end() || !can_answer(head->second) ||
      std::ranges::any_of(rounds_, is_under_way))
    return;

  std::vector<std::string> due;
  for (auto& [node, mount] : mounts) {
    if (now < mount.next_proof || !can_answer(mount)) continue;
    mount.next_proof = Time::max();
    due.push_back(node);
  }
  if (!due.empty())
    rounds_.push_back({ShareRound(line_, path, head->first, due, now), nullptr, now});
}

void ShareWatch::conclude_rounds(Time now) {
  std::set<std::string> paths;
  for (auto running = rounds_.begin(); running != rounds_.end();) {
    if (!running->round.is_over()) {
      ++running;
      continue;
    }
    Report unasked;
    Report& report = running->report ? *running->report : unasked;
    ShareEvidence evidence = running->round.evidence();
    for (auto& [node, visit] : evidence.visits) {
      if (!visit.visited && !visit.broke && is_silent(node, now))
        visit.broke = Error("the node itself does not answer", "check its power and its cable");
    }
    auto verdicts = judge_share(evidence, report.findings);
    for (const auto& [node, ahead] : running->round.clocks_ahead())
      report.clocks_ahead[node] = ahead;
    if (running->report) --report.rounds_left;

    if (const auto mounts = mounts_.find(evidence.path); mounts != mounts_.end()) {
      paths.insert(evidence.path);
      // Without the head's token, nothing is known of the others.
      for (const std::string& node : running->round.nodes()) verdicts[node].set_path(evidence.path);
      for (const auto& [node, verdict] : verdicts) {
        const auto found = mounts->second.find(node);
        if (found == mounts->second.end()) continue;
        Mount& mount = found->second;
        record(node, verdict);
        if (verdict.state() == wire::SHARE_HUNG) mount.last_look = "hung";
        if (mount.next_proof > running->started && mount.next_proof <= now && mount.unsettled)
          continue;  // it changed meanwhile
        mount.unsettled = false;
        mount.next_proof =
            now + (wire::is_bad(verdict.state()) ? Millis(proof_interval_if_bad) : proof_interval);
        if (verdict.state() == wire::SHARE_HUNG) mount.next_look = now;
      }
    }
    running = rounds_.erase(running);
  }
  for (const std::string& path : paths) prove_what_is_due(path, now);
}

void ShareWatch::record(const std::string& node, const wire::ShareVerdict& verdict) {
  if (Node* const known = roster_.find(node)) known->shares[verdict.path()] = verdict;
}

void ShareWatch::tick(Time now) {
  follow_settings();
  for (Running& running : rounds_) running.round.tick(now);
  conclude_rounds(now);
  for (auto& [path, mounts] : mounts_) {
    for (auto& [node, mount] : mounts) {
      if (mount.looking == 0 && now >= mount.next_look) look(path, node, mount, now);
      if (mount.looking == 0 || now - mount.asked < hung_after || is_silent(node, now)) continue;
      wire::ShareVerdict verdict;
      verdict.set_path(path);
      verdict.set_state(wire::SHARE_HUNG);
      *verdict.mutable_problem() = wire::to_problem(share_hangs(path).error);
      record(node, verdict);
      mount.last_look = "hung";
      mount.unsettled = false;
    }
    prove_what_is_due(path, now);
  }
}

bool ShareWatch::is_silent(const std::string& node, Time now) const {
  const Node* const known = roster_.find(node);
  return known == nullptr || now - known->heard > two_heartbeats;
}

bool ShareWatch::may_be_mended() const {
  return std::ranges::any_of(roster_.all(), [this](const Node* node) {
    return std::ranges::any_of(node->shares,
                               [](const auto& it) { return wire::is_bad(it.second.state()); }) &&
           is_unsettled(node->name());
  });
}

bool ShareWatch::is_unsettled(const std::string& node) const {
  return std::ranges::any_of(mounts_, [&](const auto& mounts) {
    const auto mount = mounts.second.find(node);
    return mount != mounts.second.end() && mount->second.unsettled;
  });
}

}  // namespace beo::controller
