#include "lib/schedule/node_view.h"

#include "lib/hosts/hostlist.h"

namespace beo {

std::optional<size_t> NodeFinder::index_of(const std::string& name) {
  constexpr int most_searches = 16;
  if (++searches_ <= most_searches) {
    const auto found = std::ranges::find(nodes_, name, &NodeView::name);
    return found == nodes_.end() ? std::nullopt : std::optional<size_t>(found - nodes_.begin());
  }
  for (size_t i = 0; searches_ == most_searches + 1 && i < nodes_.size(); ++i)
    index_.emplace(nodes_[i].name, i);
  const auto found = index_.find(name);
  return found == index_.end() ? std::nullopt : std::optional(found->second);
}

const NodeView& NodeFinder::operator()(const std::string& name) {
  if (const auto index = index_of(name)) return nodes_[*index];
  std::vector<std::string> known;
  for (const NodeView& node : nodes_) known.push_back(node.name);
  throw unknown_node(name, known);
}

}  // namespace beo
