#include "daemon/controller/roster.h"

#include <strings.h>

#include <algorithm>
#include <set>

#include "lib/base/ipv4.h"
#include "lib/hosts/unknown_node.h"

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

Node& Roster::add(wire::NodeRecord record, Time now) {
  if (record.kind() == wire::HEAD) head_ = record.name();
  Node& node = nodes_[record.name()];
  node.record = std::move(record);
  node.heard = now;
  return node;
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
  for (const auto& [name, node] : nodes_) known.push_back(name);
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

  std::map<std::string, wire::LayoutLine*> lines;
  for (const auto& line : given.layout()) {
    const std::string& name = resolve(line.node()).name();
    if (std::ranges::count(demand.exclude(), name) > 0) continue;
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

std::vector<const Node*> Roster::all() const {
  std::vector<const Node*> nodes;
  nodes.reserve(nodes_.size());
  for (const auto& [name, node] : nodes_) nodes.push_back(&node);
  std::ranges::stable_partition(nodes, [&](const Node* node) { return node->name() == head_; });
  return nodes;
}

}  // namespace beo::controller
