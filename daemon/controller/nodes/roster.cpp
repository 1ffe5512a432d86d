#include "daemon/controller/nodes/roster.h"

#include <strings.h>

#include <algorithm>
#include <set>

#include "lib/base/ipv4.h"
#include "lib/hosts/hostlist.h"

namespace beo::controller {
namespace {

// "node1.local" is "node1", but "node1.a" is not "node1.b".
bool same_but_for_domain(const std::string& a, const std::string& b) {
  const size_t shorter = std::min(a.size(), b.size());
  const auto ends = [&](const std::string& name) {
    return name.size() == shorter || name[shorter] == '.';
  };
  return !parse_subnet(a) && !parse_subnet(b) && ends(a) && ends(b) &&
         strncasecmp(a.c_str(), b.c_str(), shorter) == 0;
}

}  // namespace

void Node::take_sample(wire::Sample fresh) {
  sample = std::move(fresh);
  core_busy.clear();
  const auto& cpus = sample.cpus();
  for (const auto& core : record.topology().cores()) {
    float busy = 0;
    for (const uint32_t cpu : core.cpus()) {
      const auto use = std::partition_point(cpus.begin(), cpus.end(),
                                            [&](const wire::CpuUse& it) { return it.cpu() < cpu; });
      if (use != cpus.end() && use->cpu() == cpu)
        busy += (use->user_percent() + use->system_percent()) / 100;
    }
    core_busy.push_back(std::min(busy, 1.0F));
  }
}

Node& Roster::add(wire::NodeRecord record, Time now) {
  if (record.kind() == wire::HEAD) head_ = record.name();
  const auto [entry, is_new] = nodes_.try_emplace(record.name());
  Node& node = entry->second;
  node.record = std::move(record);
  node.heard = now;
  const auto precedes = [this](const Node* a, const Node* b) {
    return b->name() != head_ && (a->name() == head_ || natural_less(a->name(), b->name()));
  };
  if (is_new) in_order_.insert(std::ranges::upper_bound(in_order_, &node, precedes), &node);
  return node;
}

void Roster::remove(const std::string& name) {
  std::erase(in_order_, find(name));
  nodes_.erase(name);
}

Node* Roster::find(const std::string& name) {
  const auto found = nodes_.find(name);
  return found == nodes_.end() ? nullptr : &found->second;
}

const Node* Roster::find(const std::string& name) const {
  const auto found = nodes_.find(name);
  return found == nodes_.end() ? nullptr : &found->second;
}

const Node* Roster::find_alias(const std::string& alias) const {
  if (const Node* const exact = find(alias)) return exact;
  if (alias == "localhost" || is_loopback(alias)) return &head();
  std::set<const Node*> matches;
  for (const auto& [name, node] : nodes_) {
    if (node.record.address() == alias || same_but_for_domain(name, alias)) matches.insert(&node);
    if (node.head_address == alias) matches.insert(&head());
  }
  return matches.size() == 1 ? *matches.begin() : nullptr;
}

const Node& Roster::resolve(const std::string& alias) const {
  if (const Node* const node = find_alias(alias)) return *node;
  std::vector<std::string> known;
  known.reserve(nodes_.size());
  for (const Node* node : in_order_) known.push_back(node->name());
  throw unknown_node(alias, known);
}

void Roster::resolve_names(wire::Demand& demand) const {
  const wire::Demand given = demand;
  demand.clear_include();
  demand.clear_layout();
  std::set<std::string> included;
  for (const auto& alias : given.include()) {
    const std::string& name = resolve(alias).name();
    if (included.insert(name).second) demand.add_include(name);
  }
  for (std::string& alias : *demand.mutable_exclude()) alias = resolve(alias).name();

  const std::set<std::string> excluded(demand.exclude().begin(), demand.exclude().end());
  std::map<std::string, wire::LayoutLine*> lines;
  for (const auto& line : given.layout()) {
    const std::string& name = resolve(line.node()).name();
    if (excluded.contains(name)) continue;
    if (wire::LayoutLine*& merged = lines[name]; merged != nullptr) {
      merged->set_ranks(merged->ranks() + line.ranks());
      merged->clear_max_ranks();
    } else {
      merged = demand.add_layout();
      *merged = line;
      merged->set_node(name);
    }
  }
  if (!given.layout().empty() && demand.layout().empty())
    throw Error("-x leaves no node to run on");
}

}  // namespace beo::controller
