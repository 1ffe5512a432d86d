#include "cli/nodes/add_nodes.h"

#include <algorithm>

#include "cli/nodes/add_round.h"
#include "cli/print/print.h"
#include "lib/base/ipv4.h"
#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/base/text.h"
#include "lib/base/version.h"
#include "lib/enrol/enrol.h"
#include "lib/hosts/by_cause.h"
#include "lib/hosts/hostlist.h"
#include "lib/ssh/questions.h"
#include "lib/state/places.h"
#include "lib/system/account.h"
#include "lib/wire/frame.h"
#include "lib/wire/node_facts.h"

namespace beo::cli {
namespace {

using Applicants = std::vector<Applicant*>;

// Gives a known machine the name that it has in the cluster, and the login that worked before.
std::optional<Error> recognise(wire::NodeRecord& wanted, const AddRound& round) {
  const wire::NodeInfo* node = round.node(wanted.name());
  if (wanted.name() == "localhost" || is_loopback(wanted.name())) {
    if (node == nullptr && wanted.ssh_port() == 0) node = &round.status.nodes(0);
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

bool is_up(const AddRound& round, const Applicant& applicant) {
  const wire::NodeInfo* const node = round.node(applicant.record.name());
  return node != nullptr && node->linked();
}

// Leaves those that are up then.
void revive(AddRound& round, Applicants& applicants) {
  if (applicants.empty()) return;
  wire::Request request;
  for (const Applicant* applicant : applicants)
    request.mutable_up()->add_revive(applicant->record.name());
  round.status = round.controller.call(request).status();
  std::erase_if(applicants, [&](const Applicant* it) { return !is_up(round, *it); });
}

// An agent that came from --agent stays until that flag brings another.
void keep_own_agents(AddRound& round, Applicants applicants) {
  std::erase_if(applicants, [&](const Applicant* it) {
    const wire::NodeInfo* const node = round.node(it->record.name());
    return node == nullptr || !node->record().own_agent();
  });
  revive(round, applicants);
  for (Applicant* applicant : applicants) applicant->keeps_agent = true;
}

// A node that has been added once needs no password again: the controller's key starts its agent,
// and the agent does the rest.
void retry_known_nodes(AddRound& round, Applicants applicants) {
  std::erase_if(applicants, [&](const Applicant* it) {
    return !it->ssh_trouble || !needs_answers(*it->ssh_trouble) ||
           round.node(it->record.name()) == nullptr;
  });
  revive(round, applicants);
  if (applicants.empty()) return;
  for (Applicant* applicant : applicants) applicant->goes_through_agent = true;
  round.run(applicants);
}

void retry_with_answers(AddRound& round, const Applicants& applicants) {
  SshQuestions questions(round.answers);
  if (const std::string share = round.share_of_home();
      !share.empty() && file_exists(home_folder() + "/.ssh/authorized_keys")) {
    questions.set_hint("No SSH key was accepted. One cause is that " + share +
                       ", which holds your home, is not mounted there.\n");
  }
  for (;;) {
    SshQuestions::Troubles troubles;
    for (const Applicant* applicant : applicants) {
      if (applicant->ssh_trouble)
        troubles.emplace(applicant->record.name(), *applicant->ssh_trouble);
    }
    const std::vector<std::string> hosts = questions.ask_about(troubles);
    if (hosts.empty()) return;
    Applicants again = applicants;
    std::erase_if(again, [&](const Applicant* it) {
      return std::ranges::count(hosts, it->record.name()) == 0;
    });
    round.run(again);
  }
}

}  // namespace

Flag agent_flag() {
  return {{"--agent"}, "PATH", "an install of beoctl for nodes of another architecture"};
}

Flag accept_new_flag() { return {{"--accept-new"}, "", "trust host keys that are not known yet"}; }

AddOptions add_options(const Arguments& arguments) {
  AddOptions options{.accepts_new_keys = arguments.has("--accept-new")};
  std::ranges::transform(arguments.all("--agent"), std::back_inserter(options.kits), kit_folder_at);
  return options;
}

void refuse_downgrade(const wire::Status& status) {
  if (!natural_less(std::string(version()), status.version())) return;
  throw Error("this beoctl, " + std::string(version()) + ", is older than the cluster's, " +
                  status.version(),
              "use the newer one, or go back with: beoctl node upgrade --force");
}

void refuse_to_strand_jobs(const wire::Status& status) {
  if (status.step_protocol() == wire::step_protocol_version || status.running() == 0) return;
  throw Error(count_of(status.running(), "job") + (status.running() == 1 ? " is" : " are") +
                  " running under version " + status.version() +
                  ", which starts ranks in another way\nnothing was changed",
              "upgrade when `beoctl jobs` shows none running; `beoctl node drain HOSTS` keeps "
              "queued jobs from starting meanwhile");
}

std::vector<AddResult> add_nodes(client::Head& head, std::vector<wire::NodeRecord> wanted,
                                 const AddOptions& options) {
  client::Connection controller = head.connect();
  wire::Request request;
  request.set_status(true);
  AddRound round{head,
                 controller,
                 controller.call(request).status(),
                 options.kits,
                 {.accepts_new_keys = options.accepts_new_keys}};
  refuse_downgrade(round.status);
  round.kits.push_back(client::Head::node_kit());

  std::vector<Applicant> all(wanted.size());
  Applicants eligible;
  for (size_t i = 0; i < wanted.size(); ++i) {
    Applicant& applicant = all[i] = {std::move(wanted[i])};
    applicant.result.error = recognise(applicant.record, round);
    applicant.result.name = applicant.record.name();
    applicant.goes_through_agent = options.prefers_agents && is_up(round, applicant);
    if (!applicant.result.error) eligible.push_back(&applicant);
  }
  if (options.kits.empty() && !options.prefers_agents) keep_own_agents(round, eligible);
  round.run(eligible);
  retry_known_nodes(round, eligible);
  if (options.asks) retry_with_answers(round, eligible);

  if (!variable("BEO_STATE_DIR") && std::ranges::any_of(round.status.nodes(), wire::is_remote))
    write_head_pointer();
  std::vector<AddResult> results;
  std::ranges::transform(all, std::back_inserter(results), &Applicant::result);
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
