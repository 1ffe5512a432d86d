#include "cli/diagnosis/mpi_trial.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cli/print/print.h"
#include "lib/client/words.h"
#include "lib/diagnosis/doctor/trial_report.h"
#include "lib/diagnosis/doctor/trial_words.h"
#include "lib/joblog/record.h"
#include "lib/wire/node_facts.h"

namespace beo::cli {
namespace {

// Without a word from any rank. A hang is no surprise once the network is known to be broken.
constexpr std::chrono::seconds patience{15};
constexpr std::chrono::seconds patience_after_errors{3};

bool is_unfit(const Findings& findings, const std::string& node) {
  return std::ranges::any_of(std::array{"mpi.", "network.subnet", "share.hung", "unchecked"},
                             [&](const char* check) { return findings.has_errors(check, node); });
}

// Practice nodes talk through memory, beside which any real link would look slow.
std::vector<std::string> nodes_to_try(const CheckedCluster& cluster, const Findings& findings,
                                      bool measure) {
  const bool skips_practice = measure && std::ranges::any_of(cluster.nodes, wire::is_remote);
  std::string architecture;
  std::vector<std::string> nodes;
  for (const wire::NodeInfo& node : cluster.nodes) {
    const wire::NodeRecord& record = node.record();
    const bool is_spared_head =
        record.kind() == wire::HEAD && record.drained() && cluster.nodes.size() > 2;
    if (is_spared_head || (record.kind() == wire::PRACTICE && skips_practice)) continue;
    if (is_unfit(findings, record.name())) continue;
    if (nodes.empty()) architecture = record.architecture();
    if (record.architecture() == architecture) nodes.push_back(record.name());
  }
  return nodes;
}

wire::JobSpec trial_spec(wire::Command command, const std::string& library,
                         const std::vector<std::string>& nodes, bool measure) {
  wire::JobSpec spec;
  spec.set_name("doctor");
  spec.set_is_trial(true);
  spec.set_mpi(library);
  spec.set_kill_on_detach(true);
  spec.mutable_stdio()->set_no_input(true);
  command.add_argv("beo-trial");
  command.add_argv(library);
  command.add_argv(measure ? doctor::trial_word::measure : doctor::trial_word::exchange);
  *spec.mutable_command() = std::move(command);
  wire::Demand& demand = *spec.mutable_demand();
  demand.mutable_include()->Assign(nodes.begin(), nodes.end());
  demand.set_nodes(nodes.size());
  demand.set_ranks(std::max<size_t>(2, nodes.size()));
  demand.set_takes_no_slot(true);
  return spec;
}

void mark_busy(const CheckedCluster& cluster, std::vector<doctor::LinkSpeed>& links,
               Findings& findings) {
  for (const wire::NodeInfo& node : cluster.nodes) {
    const std::string& name = node.record().name();
    for (doctor::LinkSpeed& link : links) {
      if (node.slots_used() == 0 || (link.from != name && link.to != name)) continue;
      link.is_busy = true;
      findings.warn("speed.busy", {name},
                    Error("jobs are running on {host}, so those links are not judged",
                          "measure again when they have ended"));
    }
  }
}

// Whether there was any.
bool read_output(std::string_view records, doctor::TrialReport& report) {
  bool has_output = false;
  while (const auto record = take_record(records)) {
    for (const wire::Chunk& chunk : record->chunks()) {
      if (chunk.is_stderr()) continue;
      report.add_output(chunk.rank(), chunk.data());
      has_output = true;
    }
  }
  return has_output;
}

TrialResult follow(client::Connection& controller, wire::Job job, Millis silence_allowed,
                   Findings& findings) {
  std::vector<std::string> nodes;
  for (const auto& [rank, facts] : ranks_of(job)) nodes.push_back(*facts.node);
  doctor::TrialReport report(nodes);
  wire::Request request;
  request.mutable_watch()->set_job(std::to_string(job.id()));
  request.mutable_watch()->set_follow(true);
  request.mutable_watch()->set_owner(true);
  request.mutable_watch()->set_writer(1);
  controller.send(request);

  ProgressBar bar;
  bool has_hung = false;
  for (Time deadline = Clock::now() + silence_allowed;;) {
    const auto reply = controller.await(deadline);
    if (!reply && has_hung) break;
    if (!reply) {
      has_hung = true;
      request.mutable_cancel()->set_at_once(true);
      request.mutable_cancel()->set_reason("it hung");
      controller.send(request);
      deadline = Clock::now() + patience_after_errors;
    } else if (reply->has_end()) {
      job = reply->end();
      break;
    } else if (!has_hung && read_output(reply->log().records(), report)) {
      deadline = Clock::now() + silence_allowed;
      if (report.links_planned() == 0) continue;
      bar.show(report.links().size(), report.links_planned(),
               fmt::format("{} of {} links", report.links().size(), report.links_planned()));
    }
  }
  report.judge(job, has_hung, findings);
  return {nodes.size(), report.links()};
}

}  // namespace

TrialResult try_mpi(CheckedCluster& cluster, wire::Command caller, const std::string& library,
                    bool measure, Findings& findings) {
  const std::vector<std::string> nodes = nodes_to_try(cluster, findings, measure);
  if (nodes.empty() || is_unfit(findings, cluster.nodes[0].record().name())) return {};
  client::Connection controller = cluster.connect();
  wire::Request request;
  *request.mutable_submit() = trial_spec(std::move(caller), library, nodes, measure);
  try {
    const bool expects_a_hang = findings.has_errors("ports") || findings.has_errors("network.");
    TrialResult result = follow(controller, controller.call(request).job(),
                                expects_a_hang ? patience_after_errors : patience, findings);
    mark_busy(cluster, result.links, findings);
    return result;
  } catch (const Error& error) {
    findings.error(
        "trial.launch", {},
        Error(std::string("a small MPI program cannot be launched\n") + error.what(), error.fix()));
    return {};
  }
}

}  // namespace beo::cli
