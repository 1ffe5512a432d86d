#pragma once

#include <span>
#include <string_view>
#include <unordered_map>

#include "lib/schedule/node_view.h"

namespace beo {

// Finds nodes by name. It searches for the first few, and makes an index for more.
class NodeFinder {
 public:
  explicit NodeFinder(std::span<const NodeView> nodes) : nodes_(nodes) {}

  [[nodiscard]] std::optional<size_t> index_of(const std::string& name);

  // Throws if there is none.
  [[nodiscard]] const NodeView& operator()(const std::string& name);

 private:
  std::span<const NodeView> nodes_;
  std::unordered_map<std::string_view, size_t> index_;
  int searches_ = 0;
};

}  // namespace beo
