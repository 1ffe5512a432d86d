// One node's end of the traffic that PMI causes between nodes. The other end is the Hub.
//
// The controller or the link may go at any moment, and the controller keeps nothing of this on
// disk. So a step keeps each request until it is answered, and sends it again on a new connection.
// It keeps its part of a fence even longer, until every node has the answer: a new controller
// needs all the parts to answer those that still wait. If a fault swallows that news, the last
// few parts stay until the job ends.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/pmi/name_service.h"

namespace beo::pmi {

class Exchange {
 public:
  using Send = std::function<void(const wire::PmiMessage&)>;

  // Answers a request of any node, this one included, exactly once.
  using Serve = std::function<void(const wire::PmiRequest&, OnAnswer)>;

  Exchange(uint32_t node, uint32_t node_count, Send send, Serve serve)
      : node_(node), node_count_(node_count), send_(std::move(send)), serve_(std::move(serve)) {}

  // Fences of one name are matched in the order in which each node asks for them. Throws if the
  // request is too large, or too much is open.
  void ask(wire::PmiRequest request, OnAnswer on_answer);

  void take(const wire::PmiMessage& message);

  // For a new connection.
  void send_again();

  // How many requests it holds.
  [[nodiscard]] size_t kept() const { return requests_.size(); }

 private:
  struct Kept {
    wire::PmiRequest request;
    OnAnswer on_answer;
    size_t bytes = 0;
    wire::PmiAnswer received;  // so far
  };

  // What this node has answered to another, in case the answer is lost and the request repeated.
  struct Served {
    uint64_t oldest_open = 0;
    std::map<uint64_t, std::optional<wire::PmiAnswer>> answers;
  };

  void send_request(const wire::PmiRequest& request);
  void drop(uint64_t id);
  void take_answer(const wire::PmiAnswer& part);
  void take_request(const wire::PmiRequest& request);
  void send_answer(const wire::PmiAnswer& answer);

  uint32_t node_;
  uint32_t node_count_;
  Send send_;
  Serve serve_;
  uint64_t last_id_ = 0;
  std::map<uint64_t, Kept> requests_;
  size_t bytes_kept_ = 0;
  std::map<std::string, uint64_t> fence_counts_;  // by name
  std::vector<uint64_t> answered_fences_;         // of which the hub does not know yet
  std::map<uint32_t, Served> served_;             // by asker
};

}  // namespace beo::pmi
