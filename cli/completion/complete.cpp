#include "cli/completion/complete.h"

#include <algorithm>
#include <set>

#include "cli/catalogue.h"
#include "cli/completion/wish.h"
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

void add_jobs(const wire::Overview& cluster, Wish& wish) {
  std::set<std::string> names;
  for (const auto* jobs : {&cluster.active(), &cluster.finished().jobs()}) {
    for (const wire::Job& job : *jobs) {
      wish.candidates.push_back({wire::job_label(job.id()), job.name() + ", " + state_of(job)});
      if (names.insert(job.name()).second)
        wish.candidates.push_back({job.name(), "job " + wire::job_label(job.id())});
    }
  }
  if (!names.empty()) wish.candidates.push_back({"last", "the newest job"});
}

void add_from_cluster(Wish& wish) try {
  client::Head head;
  const wire::Overview cluster = look_at_cluster(head);
  if (wish.kind == Wish::Kind::job || wish.kind == Wish::Kind::jobs) return add_jobs(cluster, wish);
  for (const wire::NodeInfo& node : cluster.nodes())
    wish.candidates.push_back({node.record().name(), state_of(node)});
  if (wish.kind == Wish::Kind::node || cluster.nodes().empty() || client::Head::config_hangs())
    return;
  for (const auto& [name, hosts] : head.config().groups)
    wish.candidates.push_back({"@" + name, fold_hosts(hosts)});
} catch (const Error&) {
  return;  // the command itself will say what is wrong
}

std::string_view finder_of(Wish::Kind kind) {
  using enum Wish::Kind;
  if (kind == files) return "files";
  if (kind == folders) return "folders";
  if (kind == programs) return "programs";
  return kind == machines ? "machines" : "words";
}

}  // namespace

std::string complete(const std::string& line) {
  Wish wish = wish_of(all_commands(), line);
  if (wish.kind >= Wish::Kind::node && !wish.has_head) add_from_cluster(wish);
  std::string text = std::string(finder_of(wish.kind)) + "\n" + printable(wish.word) + "\n";
  for (const Candidate& candidate : wish.candidates) {
    const std::string word = wish.word.substr(0, wish.kept) + candidate.word;
    if (word.starts_with(wish.word) && printable(word) == word)
      text += word + "\t" + printable(candidate.about) + "\n";
  }
  return text;
}

}  // namespace beo::cli
