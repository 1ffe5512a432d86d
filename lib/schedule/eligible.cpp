#include "lib/schedule/eligible.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "lib/base/text.h"
#include "lib/hosts/by_cause.h"
#include "lib/hosts/hostlist.h"
#include "lib/wire/node_facts.h"
#include "lib/wire/problem.h"

namespace beo {
namespace {

const wire::ShareVerdict* needed(const NodeView& node, const wire::Demand& demand, bool tolerated) {
  for (const BadShare& bad : node.bad_shares) {
    const auto is_among = [&](const auto& shares) {
      return std::ranges::count(shares, bad.verdict->path()) > 0;
    };
    const bool matters = is_among(demand.shares()) || (bad.verdict->state() == wire::SHARE_HUNG &&
                                                       is_among(demand.brushed_shares()));
    if (bad.tolerated == tolerated && matters) return bad.verdict;
  }
  return nullptr;
}

std::vector<Error> troubles(const NodeViews& nodes, const wire::Demand& demand, bool tolerated) {
  std::vector<HostError> errors;
  for (const NodeView* node : nodes) {
    const wire::ShareVerdict* const verdict = needed(*node, demand, tolerated);
    if (verdict != nullptr && !node->drained)
      errors.push_back({node->name, wire::to_error(verdict->problem())});
  }
  return fold_by_cause(errors);
}

}  // namespace

bool is_usable(const NodeView& node, const wire::Demand& demand) {
  return node.linked && !node.needs_upgrade && (!node.drained || demand.takes_no_slot()) &&
         share_in_the_way(node, demand) == nullptr;
}

NodeViews candidates_for(const wire::Demand& demand, std::span<const NodeView> nodes) {
  NodeViews chosen;
  NodeFinder find_node(nodes);
  for (const auto& name : demand.include()) chosen.push_back(&find_node(name));
  if (chosen.empty()) {
    for (const NodeView& node : nodes) chosen.push_back(&node);
  }
  const std::set<std::string> excluded(demand.exclude().begin(), demand.exclude().end());
  std::erase_if(chosen, [&](const NodeView* node) { return excluded.contains(node->name); });
  if (chosen.empty()) throw Error("-x leaves no node to run on", "beoctl nodes");
  return chosen;
}

std::string why_absent(const NodeViews& nodes, const wire::Demand& demand) {
  std::vector<std::string> down;
  std::vector<std::string> drained;
  std::vector<std::string> old;
  for (const NodeView* node : nodes) {
    if (!node->linked) down.push_back(node->name);
    if (node->linked && node->drained && !demand.takes_no_slot()) drained.push_back(node->name);
    if (node->linked && node->needs_upgrade) old.push_back(node->name);
  }
  std::vector<std::string> parts;
  for (const auto& [names, state] : {std::pair(down, "down"), std::pair(drained, "drained"),
                                     std::pair(old, "waiting for `beoctl node upgrade`")}) {
    if (names.empty()) continue;
    parts.push_back(
        fmt::format("{} {} {}", fold_hosts(names), names.size() == 1 ? "is" : "are", state));
  }
  return join(parts, ", ");
}

Wait wait_for_nodes(const NodeViews& nodes, const wire::Demand& demand, bool has_waited) {
  const std::vector<Error> troubles = share_troubles(nodes, demand);
  if (!troubles.empty() && !has_waited) throw as_one(troubles);
  std::string reason = why_absent(nodes, demand);
  for (const Error& error : troubles)
    reason += (reason.empty() ? "" : ", ") + first_line(error.what());
  return {reason};
}

std::vector<std::string> names_of(const NodeViews& nodes) {
  std::vector<std::string> names;
  for (const NodeView* node : nodes) names.push_back(node->name);
  return names;
}

void check_crowding(const NodeView& node, int ranks) {
  if (ranks <= std::max(max_ranks_on_a_node, node.slots)) return;
  throw Error(fmt::format("that would put {} ranks on {}, which has {}; the limit is {}", ranks,
                          node.name, count_of(node.slots, "slot"), max_ranks_on_a_node),
              "ask for fewer ranks");
}

void refuse_mixed_architectures(const NodeViews& nodes) {
  std::map<std::string, std::vector<std::string>> by_architecture;
  for (const NodeView* node : nodes) {
    if (!node->architecture.empty()) by_architecture[node->architecture].push_back(node->name);
  }
  if (by_architecture.size() < 2) return;
  std::vector<std::string> kinds;
  kinds.reserve(by_architecture.size());
  for (const auto& [architecture, names] : by_architecture)
    kinds.push_back(architecture + " on " + fold_hosts(names));
  throw Error("one job cannot mix CPU architectures: " + join(kinds, ", "),
              "name nodes of one kind");
}

NodeViews keep_one_architecture(NodeViews& nodes, bool were_named) {
  if (were_named) refuse_mixed_architectures(nodes);
  const auto model = std::ranges::min_element(nodes, {}, [](const NodeView* node) {
    return std::pair(node->architecture.empty(), node->drained);
  });
  const std::string wanted = (*model)->architecture;
  const auto is_foreign = [&](const NodeView* node) {
    return !node->architecture.empty() && node->architecture != wanted;
  };
  NodeViews foreign;
  std::ranges::copy_if(nodes, std::back_inserter(foreign),
                       [&](const NodeView* node) { return is_foreign(node) && !node->drained; });
  std::erase_if(nodes, is_foreign);
  return foreign;
}

const wire::ShareVerdict* share_in_the_way(const NodeView& node, const wire::Demand& demand) {
  return needed(node, demand, false);
}

void tolerate_common_flaws(std::span<NodeView> nodes) {
  using Flaw = std::pair<std::string, wire::ShareState>;
  std::map<Flaw, int> counts;
  int remote = 0;
  for (const NodeView& node : nodes) {
    if (!node.remote || !node.linked) continue;
    ++remote;
    for (const BadShare& bad : node.bad_shares)
      ++counts[{bad.verdict->path(), bad.verdict->state()}];
  }
  for (NodeView& node : nodes) {
    for (BadShare& bad : node.bad_shares) {
      const wire::ShareState state = bad.verdict->state();
      // Deleting files takes a job too.
      bad.tolerated = state == wire::SHARE_FULL ||
                      (!wire::is_broken(state) && counts[{bad.verdict->path(), state}] == remote);
    }
  }
}

std::vector<Error> share_troubles(const NodeViews& nodes, const wire::Demand& demand) {
  return troubles(nodes, demand, false);
}

void warn_of_shares(wire::Placement& placement, const NodeViews& candidates,
                    const wire::Demand& demand) {
  for (const Error& error : share_troubles(candidates, demand)) {
    placement.add_warnings(first_line(error.what()) +
                           ", so no rank goes there; see: beoctl mirror check");
  }
  std::set<std::string> used;
  for (const auto& place : placement.nodes()) used.insert(place.node());
  NodeViews chosen = candidates;
  std::erase_if(chosen, [&](const NodeView* node) { return !used.contains(node->name); });
  for (const Error& error : troubles(chosen, demand, true))
    placement.add_warnings(first_line(error.what()) + "; see: beoctl mirror check");
}

}  // namespace beo
