#include "tui/labels.h"

#include <fmt/core.h>

#include <algorithm>

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/client/words.h"
#include "lib/mpi/blame.h"
#include "lib/wire/job_facts.h"
#include "lib/wire/node_facts.h"

namespace beo::tui {
namespace {

constexpr float warm_celsius = 80;
constexpr float hot_celsius = 92;

Span note_on_exit(const wire::RankExit& exit) {
  if (exit.victim()) return {"ended by beoctl", Ink::faint};
  if (exit.signal() == 0 && exit.exit_code() == 0 && exit.phase() != wire::ABORTED &&
      exit.phase() != wire::INITIALIZED)
    return {"done", Ink::faint};
  return {describe_failure(exit), Ink::bad};
}

}  // namespace

double fraction(uint64_t part, uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

std::string percent_label(double percent) { return fmt::format("{:.0f}%", percent); }

std::string size_label(uint64_t used, uint64_t total) {
  return format_size(used) + "/" + format_size(total);
}

std::string age_label(int64_t ms) {
  return ms < 60'000 ? std::to_string(ms / 1000) + "s" : format_duration(Millis(ms));
}

Span state_label(const Model& model, const wire::NodeInfo& node) {
  const std::string age = age_label(node.silent_ms() + model.age_ms);
  const Health health = model.health(node);
  if (health == Health::down) return {"down " + age, Ink::bad};
  if (health == Health::stale) return {"stale " + age, Ink::warning};
  return health == Health::drained ? Span{"drained", Ink::warning} : Span{"up", Ink::good};
}

Span share_label(const wire::NodeInfo& node) {
  std::string word = wire::share_word(node.shares());
  std::ranges::replace(word, '_', ' ');
  const Ink ink = word == "ok"                          ? Ink::good
                  : word == "none" || word == "unknown" ? Ink::faint
                                                        : Ink::bad;
  return {word, ink};
}

Span temperature_label(const wire::NodeInfo& node, const Look& look) {
  if (!node.sample().has_temperature_celsius()) return {};
  const float degrees = node.sample().temperature_celsius();
  return {fmt::format("{:.0f}{}C", degrees, look.unicode ? "°" : ""),
          degrees >= hot_celsius    ? Ink::bad
          : degrees >= warm_celsius ? Ink::warning
                                    : Ink::plain};
}

std::string network_label(const wire::NodeInfo& node, const Look& look) {
  return fmt::format("{}{:<5} {}{:<5}", look.unicode ? "↓" : "<",
                     format_size(node.sample().network_receive_bytes_per_second()),
                     look.unicode ? "↑" : ">",
                     format_size(node.sample().network_send_bytes_per_second()));
}

std::string jobs_label(const Model& model, const wire::NodeInfo& node) {
  std::vector<std::string> jobs;
  for (const uint64_t id : node.jobs()) {
    const wire::Job* const job = model.job(id);
    jobs.push_back(std::to_string(id) + (job == nullptr ? "" : " " + printable(job->name())));
  }
  return join(jobs, ", ");
}

Span state_label(const wire::Job& job) {
  switch (job.state()) {
    case wire::STOPPING:
      return {"ending", Ink::warning};
    case wire::QUEUED:
      return {state_of(job), Ink::warning};
    case wire::FAILED:
    case wire::TIMEOUT:
      return {state_of(job), Ink::bad};
    default:
      return {state_of(job), wire::is_running(job) ? Ink::good : Ink::faint};
  }
}

uint64_t memory_of(const RankRow& row) {
  return row.exit != nullptr  ? row.exit->peak_memory_bytes()
         : row.use != nullptr ? row.use->memory_bytes()
                              : 0;
}

Span note_on(const Model& model, const RankRow& row) {
  if (row.exit != nullptr) return note_on_exit(*row.exit);
  if (row.node != nullptr && !row.node->linked()) return {"its node is down", Ink::bad};
  if (row.node == nullptr || row.use == nullptr) return {};
  const wire::RankUse& use = *row.use;
  std::vector<std::string> notes;
  if (use.stopped()) {
    notes.emplace_back("stopped");
  } else if (use.idle_seconds() > model.idle_after_seconds) {
    notes.emplace_back(use.blocked() ? "idle, waiting for a disk or the share" : "idle");
  }
  if (use.swapping()) notes.emplace_back("swapping");
  if (model.activity(*row.node)->throttled()) notes.emplace_back("throttled");
  if (!use.stranger().empty()) notes.push_back("shares its core with " + printable(use.stranger()));
  return {join(notes, ", "), notes.empty() ? Ink::plain : Ink::warning};
}

}  // namespace beo::tui
