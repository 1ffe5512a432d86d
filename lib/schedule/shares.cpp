#include "lib/schedule/shares.h"

#include <algorithm>
#include <set>

#include "lib/base/text.h"
#include "lib/hosts/by_cause.h"
#include "lib/wire/problem.h"
#include "lib/wire/share_facts.h"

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
