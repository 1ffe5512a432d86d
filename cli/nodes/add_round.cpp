#include "cli/nodes/add_round.h"

#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "lib/base/os/files.h"
#include "lib/client/probe_talk.h"
#include "lib/enrol/enrol.h"
#include "lib/install/revival_key.h"
#include "lib/system/account.h"
#include "lib/system/mounts.h"
#include "lib/wire/node_facts.h"

namespace beo::cli {
namespace {

// An agent's log lies in ROOT/agents/NAME.
void route_through_agent(EnrolTarget& target, const wire::NodeRecord& known, client::Head& head) {
  target.root = parent_of(parent_of(parent_of(known.log_path())));
  target.revival_public_key.clear();
  const auto talk =
      std::make_shared<client::ProbeTalk>(head.connect(client::Head::Settings::ignored));
  target.through_agent = [talk, node = known.name()](const auto& input, Millis patience) {
    return client::run_through_agent(*talk, node, input, patience);
  };
}

// A node that lacks the shared home now will have it after its next boot.
bool allow_revival_in_shared_home(const AddRound& round, const EnrolTarget& target,
                                  const EnrolOutcome& outcome) {
  if (!outcome.needed_password || outcome.revival.user() != user_name() ||
      round.share_of_home().empty())
    return false;
  try {
    allow_revival_key(round.status.cluster(), target.revival_public_key);
    return true;
  } catch (const Error&) {
    return false;
  }
}

void note_bad_shares(const AddRound& round, const wire::NodeInfo& node, bool needed_password,
                     AddResult& result) {
  for (const wire::ShareVerdict& share : node.shares()) {
    if (!wire::is_bad(share.state())) continue;
    const bool hides_keys =
        needed_password && wire::is_broken(share.state()) && share.path() == round.share_of_home();
    result.notes.push_back(
        fmt::format("the state of {} is {}{}; see: beoctl mirror check", share.path(),
                    wire::word_for(share.state()),
                    hides_keys ? ". It holds your home, so login by key fails there too" : ""));
  }
}

std::optional<Error> why_not_up(const wire::NodeInfo* node, const std::string& build) {
  const bool is_up = node != nullptr && node->linked();
  if (is_up && (build.empty() || node->record().build() == build)) return std::nullopt;
  const bool has_note = node != nullptr && !node->note().empty();
  return Error(
      is_up      ? "its old agent is still the one that runs"
      : has_note ? node->note()
                 : "its agent started, but did not connect",
      "see agent.log under beoctl's folder on {host}; `beoctl status` shows where that is");
}

std::vector<EnrolTarget> invite(AddRound& round, std::span<Applicant* const> remote) {
  if (remote.empty()) return {};
  wire::Request request;
  for (const Applicant* applicant : remote)
    *request.mutable_invite()->add_nodes() = applicant->record;
  const wire::Invitations invitations = round.controller.call(request).invitations();
  std::vector<EnrolTarget> targets;
  for (const Applicant* applicant : remote) {
    const wire::NodeRecord& record = applicant->record;
    targets.push_back({record.name(), record.ssh_user(), static_cast<int>(record.ssh_port()),
                       invitations.enrolments(static_cast<int>(targets.size())),
                       invitations.revival_public_key()});
    if (applicant->goes_through_agent)
      route_through_agent(targets.back(), round.node(record.name())->record(), round.head);
  }
  return targets;
}

}  // namespace

void AddRound::run(std::span<Applicant* const> applicants) {
  std::vector<Applicant*> remote;
  std::ranges::copy_if(applicants, std::back_inserter(remote), [](const Applicant* it) {
    return it->record.kind() == wire::REMOTE && !it->keeps_agent;
  });
  const std::vector<EnrolTarget> targets = invite(*this, remote);
  const auto outcomes =
      remote.empty() ? std::vector<EnrolOutcome>() : enrol_nodes(targets, kits, answers);

  wire::Request request;
  wire::Admit& admit = *request.mutable_admit();
  std::map<const Applicant*, EnrolOutcome> outcome_of;
  for (size_t i = 0; i < remote.size(); ++i) {
    const EnrolOutcome& outcome = outcome_of[remote[i]] = outcomes[i];
    wire::NodeRecord& record = remote[i]->record;
    remote[i]->result = {record.name(), outcome.error, outcome.started, outcome.notes};
    remote[i]->ssh_trouble = outcome.ssh_trouble;
    if (outcome.error || outcome.is_this_machine) admit.add_failed(record.name());
    if (outcome.is_this_machine)
      record.set_name(remote[i]->result.name = status.nodes(0).record().name());
    if (outcome.error || outcome.is_this_machine) continue;
    record.set_own_agent(outcome.has_own_agent);
    if (remote[i]->goes_through_agent) continue;
    const bool is_revivable =
        allow_revival_in_shared_home(*this, targets[i], outcome) || outcome.is_revivable;
    *record.mutable_revival() = is_revivable ? outcome.revival : wire::Revival();
  }
  for (const Applicant* applicant : applicants) {
    if (!applicant->result.error) *admit.add_admitted() = applicant->record;
  }

  *status.mutable_nodes() = controller.call(request).nodes().nodes();
  for (Applicant* applicant : applicants) {
    AddResult& result = applicant->result;
    if (!result.error) result.error = why_not_up(node(result.name), outcome_of[applicant].build);
    if (!result.error)
      note_bad_shares(*this, *node(result.name), outcome_of[applicant].needed_password, result);
  }
}

const wire::NodeInfo* AddRound::node(const std::string& name) const {
  const auto found =
      std::ranges::find(status.nodes(), name, [](const auto& it) { return it.record().name(); });
  return found == status.nodes().end() ? nullptr : &*found;
}

std::string AddRound::share_of_home() const {
  for (const std::string& share : status.settings().share_paths()) {
    if (is_under(home_folder(), share)) return share;
  }
  return "";
}

}  // namespace beo::cli
