#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "lib/base/clock.h"
#include "lib/hosts/hostlist.h"
#include "lib/wire/job.pb.h"
#include "lib/wire/node.pb.h"

namespace beo::controller {

struct Node {
  wire::NodeRecord record;  // the tree and the XML of its topology are only in the store
  bool linked = false;
  bool needs_upgrade = false;  // its steps speak another protocol
  Time heard;                  // no earlier than the controller's start
  std::string head_address;    // at which this node reaches the head
  wire::Sample sample;
  std::vector<float> core_busy;  // from the sample, 0 to 1
  std::string note;              // why it is down
  std::vector<std::string> cpu_features;
  std::map<std::string, wire::ShareVerdict> shares;  // by path

  void take_sample(wire::Sample fresh);

  [[nodiscard]] const std::string& name() const { return record.name(); }
  [[nodiscard]] bool is_remote() const { return record.kind() == wire::REMOTE; }
  [[nodiscard]] int slots() const {
    return record.slots() != 0 ? static_cast<int>(record.slots()) : record.topology().cores_size();
  }
};

// The cluster's nodes, as values.
class Roster {
 public:
  Roster() = default;
  Roster(const Roster&) = delete;

  Node& add(wire::NodeRecord record, Time now);
  void remove(const std::string& name);

  // By exact name; null if there is none.
  [[nodiscard]] Node* find(const std::string& name);
  [[nodiscard]] const Node* find(const std::string& name) const;

  // By whatever a user may call it: also its address, "localhost", with or without a domain.
  [[nodiscard]] const Node& resolve(const std::string& alias) const;  // throws if there is none

  // Rewrites the demand's nodes to their exact names.
  void resolve_names(wire::Demand& demand) const;

  // The head first, then in natural order.
  [[nodiscard]] const std::vector<const Node*>& all() const { return in_order_; }
  [[nodiscard]] const Node& head() const { return nodes_.at(head_); }
  [[nodiscard]] bool has_head() const { return !head_.empty(); }

 private:
  [[nodiscard]] const Node* find_alias(const std::string& alias) const;

  std::unordered_map<std::string, Node> nodes_;
  std::vector<const Node*> in_order_;
  std::string head_;
};

}  // namespace beo::controller
