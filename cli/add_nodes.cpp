#include "cli/add_nodes.h"

#include <algorithm>

#include <fmt/core.h>
#include "cli/print.h"
#include "lib/base/ipv4.h"
#include "lib/base/process.h"
#include "lib/base/text.h"
#include "lib/client/head.h"
#include "lib/enrol/enrol.h"
#include "lib/hosts/by_cause.h"
#include "lib/state/head_pointer.h"
#include "lib/wire/share_facts.h"

namespace beo::cli {
namespace {

const wire::NodeInfo* find(const wire::NodeList& list, const std::string& name) {
  const auto found =
      std::ranges::find(list.nodes(), name, [](const auto& it) { return it.record().name(); });
  return found == list.nodes().end() ? nullptr : &*found;
}

// Gives a known machine the name that it has in the cluster, and the login that worked before.
std::optional<Error> recognise(wire::NodeRecord& wanted, const wire::NodeList& known) {
  const wire::NodeInfo* node = find(known, wanted.name());
  if (wanted.name() == "localhost" || is_loopback(wanted.name())) {
    if (node == nullptr && wanted.ssh_port() == 0) node = &known.nodes(0);
  }
  if (node == nullptr) return std::nullopt;
  wanted.set_name(node->record().name());
  wanted.set_kind(node->record().kind());
  const std::string& user = node->record().revival().user();
  if (!wanted.ssh_user().empty() && !user.empty() && wanted.ssh_user() != user) {
    return Error("it is in the cluster already, for the user " + user,
                 "beoctl node rm {host} && beoctl node add " + wanted.ssh_user() + "@{host}");
  }
  if (wanted.ssh_user().empty()) wanted.set_ssh_user(node->record().ssh_user());
  if (wanted.ssh_port() == 0) wanted.set_ssh_port(node->record().ssh_port());
  return std::nullopt;
}

void note_bad_shares(const wire::NodeInfo& node, AddResult& result) {
  for (const wire::ShareVerdict& share : node.shares()) {
    if (!wire::is_bad(share.state())) continue;
    result.notes.push_back(fmt::format("the state of {} is {}; see: beoctl mirror check",
                                       share.path(), wire::word_for(share.state())));
  }
}

std::vector<EnrolOutcome> enrol(client::Connection& controller, const wire::NodeRecords& remote) {
  if (remote.nodes().empty()) return {};
  wire::Request request;
  *request.mutable_invite() = remote;
  const wire::Invitations invitations = controller.call(request).invitations();
  std::vector<EnrolTarget> targets;
  for (int i = 0; i < remote.nodes_size(); ++i) {
    const wire::NodeRecord& node = remote.nodes(i);
    targets.push_back({node.name(), node.ssh_user(), static_cast<int>(node.ssh_port()),
                       invitations.enrolments(i), invitations.revival_public_key()});
  }
  return enrol_nodes(targets, client::Head::node_kit());
}

}  // namespace

std::vector<AddResult> add_nodes(client::Connection& controller,
                                 std::vector<wire::NodeRecord> wanted) {
  wire::Request request;
  request.mutable_list_nodes();
  const wire::NodeList known = controller.call(request).nodes();
  wire::NodeRecords remote;
  std::vector<AddResult> results;
  for (wire::NodeRecord& record : wanted) {
    const auto conflict = recognise(record, known);
    results.push_back({record.name(), conflict});
    if (!conflict && record.kind() == wire::REMOTE) *remote.add_nodes() = record;
  }
  const auto outcomes = enrol(controller, remote);

  wire::Admit& admit = *request.mutable_admit();
  auto outcome = outcomes.begin();
  for (size_t i = 0; i < wanted.size(); ++i) {
    wire::NodeRecord& record = wanted[i];
    AddResult& result = results[i];
    if (!result.error && record.kind() == wire::REMOTE) {
      result = {record.name(), outcome->error, outcome->started, outcome->notes};
      if (outcome->error || outcome->is_this_machine) admit.add_failed(record.name());
      if (outcome->is_this_machine) {
        record.set_name(result.name = known.nodes(0).record().name());
      } else {
        *record.mutable_revival() = outcome->revival;
      }
      ++outcome;
    }
    if (!result.error) *admit.add_admitted() = record;
  }

  const wire::NodeList now = controller.call(request).nodes();
  for (AddResult& result : results) {
    const wire::NodeInfo* const node = find(now, result.name);
    if (!result.error && node != nullptr) note_bad_shares(*node, result);
    if (result.error || (node != nullptr && node->linked())) continue;
    result.error =
        Error(node != nullptr && !node->note().empty() ? node->note()
                                                       : "its agent started, but did not connect",
              "see agent.log under beoctl's folder on {host}; `beoctl status` shows where that is");
  }
  const auto is_remote = [](const wire::NodeInfo& node) {
    return node.record().kind() == wire::REMOTE;
  };
  if (!variable("BEO_STATE_DIR") && std::ranges::any_of(now.nodes(), is_remote))
    write_head_pointer();
  return results;
}

bool tell_troubles(const std::vector<AddResult>& results, const std::string& failure_words) {
  std::vector<HostError> notes;
  std::vector<HostError> errors;
  for (const AddResult& result : results) {
    for (const std::string& note : result.notes)
      notes.push_back({result.name, Error("{host}: " + note)});
    if (!result.error) continue;
    errors.push_back({result.name, Error("{host} " + failure_words + ": " + result.error->what(),
                                         result.error->fix())});
  }
  for (const Error& note : fold_by_cause(notes)) complain(note);
  for (const Error& error : fold_by_cause(errors)) complain(error);
  return errors.empty();
}

}  // namespace beo::cli
