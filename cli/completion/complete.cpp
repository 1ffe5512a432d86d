#include "cli/completion/complete.h"

#include <algorithm>
#include <set>

#include "cli/catalogue.h"
#include "cli/completion/context.h"
#include "lib/base/text.h"
#include "lib/client/head.h"
#include "lib/client/words.h"
#include "lib/wire/task_id.h"

namespace beo::cli {
namespace {

constexpr Millis patience_at_a_prompt{1000};

// A key press starts no daemon, and logs in nowhere.
wire::Overview look_at_cluster(client::Head& head) {
  auto controller = head.connect_if_running();
  if (!controller) return {};
  wire::Request request;
  request.mutable_subscribe();
  controller->send(request);
  return controller->await(Clock::now() + patience_at_a_prompt).value_or(wire::Reply()).overview();
}

void add_jobs(const wire::Overview& cluster, CompletionContext& context) {
  std::set<std::string> names;
  for (const auto* jobs : {&cluster.active(), &cluster.finished().jobs()}) {
    for (const wire::Job& job : *jobs) {
      context.candidates.push_back({wire::job_label(job.id()), job.name() + ", " + state_of(job)});
      if (names.insert(job.name()).second)
        context.candidates.push_back({job.name(), "job " + wire::job_label(job.id())});
    }
  }
  if (!names.empty()) context.candidates.push_back({"last", "the newest job"});
}

void add_from_cluster(CompletionContext& context) try {
  client::Head head;
  const wire::Overview cluster = look_at_cluster(head);
  if (context.kind == CompletionContext::Kind::job || context.kind == CompletionContext::Kind::jobs)
    return add_jobs(cluster, context);
  for (const wire::NodeInfo& node : cluster.nodes())
    context.candidates.push_back({node.record().name(), state_of(node)});
  if (context.kind == CompletionContext::Kind::node || cluster.nodes().empty() ||
      client::Head::config_hangs())
    return;
  for (const auto& [name, hosts] : head.config().groups)
    context.candidates.push_back({"@" + name, fold_hosts(hosts)});
} catch (const Error&) {
  return;  // the command itself will say what is wrong
}

std::string_view finder_of(CompletionContext::Kind kind) {
  using enum CompletionContext::Kind;
  if (kind == files) return "files";
  if (kind == folders) return "folders";
  if (kind == programs) return "programs";
  return kind == machines ? "machines" : "words";
}

}  // namespace

std::string complete(const std::string& line) {
  CompletionContext context = context_of(all_commands(), line);
  if (context.kind >= CompletionContext::Kind::node && !context.has_head) add_from_cluster(context);
  std::string text = std::string(finder_of(context.kind)) + "\n" + printable(context.word) + "\n";
  for (const Candidate& candidate : context.candidates) {
    const std::string word = context.word.substr(0, context.kept) + candidate.word;
    if (word.starts_with(context.word) && printable(word) == word)
      text += word + "\t" + printable(candidate.about) + "\n";
  }
  return text;
}

}  // namespace beo::cli
