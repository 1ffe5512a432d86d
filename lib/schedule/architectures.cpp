#include "lib/schedule/architectures.h"

#include <algorithm>
#include <map>

#include "lib/base/error.h"
#include "lib/base/text.h"
#include "lib/hosts/hostlist.h"

namespace beo {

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

}  // namespace beo
