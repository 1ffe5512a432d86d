#include "tui/lists.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "lib/client/words.h"
#include "lib/hosts/hostlist.h"
#include "lib/wire/node_facts.h"
#include "tui/labels.h"

namespace beo::tui {
namespace {

// Large numbers come first, and then texts in natural order.
struct SortValue {
  double number = 0;
  std::string text;
};

template <typename Row>
using Orders =
    std::vector<std::pair<std::string, std::function<SortValue(const Model&, const Row&)>>>;
using NodePointer = const wire::NodeInfo*;
using ProcessPointer = const wire::ProcessUse*;
using JobPointer = const wire::Job*;

template <typename Number>
SortValue by(Number number) {
  return {static_cast<double>(number)};
}

const Orders<NodePointer>& node_orders() {
  static const Orders<NodePointer> orders{
      {"NODE", [](const Model&, NodePointer) { return by(0); }},
      {"STATE",
       [](const Model& model, NodePointer it) { return by(static_cast<int>(model.health(*it))); }},
      {"CPU",
       [](const Model& model, NodePointer it) {
         return by(model.is_live(*it) ? busy_percent(mean_of(model.cpus(*it))) : -1);
       }},
      {"MEMORY",
       [](const Model&, NodePointer it) {
         return by(fraction(it->sample().memory_used_bytes(), it->sample().memory_bytes()));
       }},
      {"SLOTS", [](const Model&, NodePointer it) { return by(it->slots_used()); }},
      {"LOAD", [](const Model&, NodePointer it) { return by(it->sample().load1()); }},
      {"NETWORK",
       [](const Model&, NodePointer it) {
         return by(it->sample().network_receive_bytes_per_second() +
                   it->sample().network_send_bytes_per_second());
       }},
      {"TEMP", [](const Model&, NodePointer it) { return by(it->sample().temperature_celsius()); }},
      {"SHARE",
       [](const Model&, NodePointer it) { return by(wire::share_word(it->shares()) != "ok"); }}};
  return orders;
}

const Orders<ProcessPointer>& process_orders() {
  static const Orders<ProcessPointer> orders{
      {"CPU", [](const Model&, ProcessPointer it) { return by(it->cpu_percent()); }},
      {"MEMORY", [](const Model&, ProcessPointer it) { return by(it->memory_bytes()); }},
      {"PID", [](const Model&, ProcessPointer it) { return by(-it->pid()); }},
      {"USER", [](const Model&, ProcessPointer it) { return SortValue{0, it->user()}; }},
      {"JOB", [](const Model&, ProcessPointer it) { return by(it->job()); }},
      {"COMMAND", [](const Model&, ProcessPointer it) { return SortValue{0, it->name()}; }}};
  return orders;
}

const Orders<JobPointer>& job_orders() {
  static const Orders<JobPointer> orders{
      {"STATE", [](const Model&, JobPointer) { return by(0); }},
      {"ID", [](const Model&, JobPointer it) { return by(it->id()); }},
      {"NAME", [](const Model&, JobPointer it) { return SortValue{0, it->name()}; }},
      {"RANKS", [](const Model&, JobPointer it) { return by(it->placement().ranks()); }},
      {"TIME", [](const Model& model, JobPointer it) { return by(model.run_time_ms(*it)); }},
      {"CPU", [](const Model& model, JobPointer it) { return by(model.use(*it).cpu_percent); }},
      {"MEMORY",
       [](const Model& model, JobPointer it) { return by(model.use(*it).memory_bytes); }}};
  return orders;
}

const Orders<RankRow>& rank_orders() {
  static const Orders<RankRow> orders{
      {"RANK", [](const Model&, const RankRow&) { return by(0); }},
      {"NODE", [](const Model&, const RankRow& it) { return SortValue{0, it.node_name}; }},
      {"CPU", [](const Model&,
                 const RankRow& it) { return by(it.use != nullptr ? it.use->cpu_percent() : -1); }},
      {"MEMORY", [](const Model&, const RankRow& it) { return by(memory_of(it)); }},
      {"QUIET",
       [](const Model& model, const RankRow& it) {
         const auto& quiet = model.overview.quiet_ms();
         return by(quiet.count(it.rank) > 0 ? quiet.at(it.rank) : INT64_MAX);
       }},
      {"NOTE", [](const Model& model, const RankRow& it) {
         return by(static_cast<int>(note_on(model, it).ink));
       }}};
  return orders;
}

template <typename Row>
std::vector<Row> arranged(std::vector<Row> rows, const Orders<Row>& orders, const Model& model,
                          const Pane& pane) {
  auto order = std::ranges::find(orders, pane.sort, &Orders<Row>::value_type::first);
  if (order == orders.end()) order = orders.begin();
  std::vector<std::pair<SortValue, Row>> keyed;
  keyed.reserve(rows.size());
  for (Row& row : rows) keyed.emplace_back(order->second(model, row), row);
  std::ranges::stable_sort(keyed, [](const auto& a, const auto& b) {
    return a.first.number != b.first.number ? a.first.number > b.first.number
                                            : natural_less(a.first.text, b.first.text);
  });
  for (size_t i = 0; i < rows.size(); ++i)
    rows[pane.is_reversed ? rows.size() - 1 - i : i] = std::move(keyed[i].second);
  return rows;
}

template <typename Row>
std::vector<std::string> headings_of(const Orders<Row>& orders) {
  std::vector<std::string> headings;
  for (const auto& order : orders) headings.push_back(order.first);
  return headings;
}

std::string words_of(const Model& model, const wire::NodeInfo& node) {
  return fmt::format("{} {} {} {} {}", node.record().name(), node.record().address(),
                     state_label(model, node).text, wire::share_word(node.shares()),
                     jobs_label(model, node));
}

std::string words_of(const wire::ProcessUse& process) {
  return fmt::format("{} {} {}", process.pid(), process.user(), process.name());
}

std::string words_of(const wire::Job& job) {
  std::string words =
      fmt::format("{} {} {} {}", job.id(), job.name(), state_of(job), command_line(job));
  for (const wire::NodePlace& place : job.placement().nodes()) words += " " + place.node();
  return words;
}

}  // namespace

bool matches(std::string_view words, std::string_view wanted) {
  const auto lower = [](char it) { return it >= 'A' && it <= 'Z' ? it - 'A' + 'a' : it; };
  return wanted.empty() || !std::ranges::search(words, wanted, {}, lower, lower).empty();
}

std::vector<NodePointer> listed_nodes(const Model& model, const State& state) {
  const Pane& pane = state.pane(View::cluster);
  std::vector<NodePointer> nodes;
  for (const wire::NodeInfo& node : model.overview.nodes()) {
    if (pane.filter.empty() || matches(words_of(model, node), pane.filter)) nodes.push_back(&node);
  }
  return arranged(std::move(nodes), node_orders(), model, pane);
}

std::vector<ProcessPointer> listed_processes(const Model& model, const State& state) {
  const wire::NodeInfo* const node = model.node(state.node());
  const wire::Activity* const activity = node == nullptr ? nullptr : model.activity(*node);
  if (activity == nullptr) return {};
  const Pane& pane = state.pane(View::node);
  std::vector<ProcessPointer> processes;
  for (const wire::ProcessUse& it : activity->processes()) {
    if (matches(words_of(it), pane.filter)) processes.push_back(&it);
  }
  return arranged(std::move(processes), process_orders(), model, pane);
}

std::vector<JobPointer> listed_jobs(const Model& model, const Pane& pane) {
  std::vector<JobPointer> jobs;
  for (const auto* list : {&model.overview.active(), &model.finished.jobs()}) {
    for (const wire::Job& job : *list) {
      if (pane.filter.empty() || matches(words_of(job), pane.filter)) jobs.push_back(&job);
    }
  }
  return arranged(std::move(jobs), job_orders(), model, pane);
}

std::vector<RankRow> listed_ranks(const Model& model, const State& state) {
  const wire::Job* const job = model.job(state.job());
  if (job == nullptr) return {};
  return arranged(model.ranks(*job), rank_orders(), model, state.pane(View::job));
}

std::vector<std::string> sort_keys(View view) {
  if (view == View::cluster) return headings_of(node_orders());
  if (view == View::node) return headings_of(process_orders());
  return view == View::jobs ? headings_of(job_orders()) : headings_of(rank_orders());
}

std::vector<Item> items_of(View view, const Model& model, const State& state) {
  std::vector<Item> items;
  if (view == View::jobs) {
    for (const JobPointer job : listed_jobs(model, state.pane(view)))
      items.push_back({std::to_string(job->id()), words_of(*job)});
  } else if (view == View::node) {
    // By row, as in htop: following a process through the sort would turn the pages by itself.
    for (const ProcessPointer it : listed_processes(model, state))
      items.push_back({std::to_string(items.size()), words_of(*it)});
  } else if (view == View::job) {
    for (const RankRow& row : listed_ranks(model, state))
      items.push_back(
          {std::to_string(row.rank),
           fmt::format("rank {} {} {}", row.rank, row.node_name, note_on(model, row).text)});
  } else {
    for (const NodePointer node : listed_nodes(model, state))
      items.push_back({node->record().name(), words_of(model, *node)});
  }
  return items;
}

}  // namespace beo::tui
