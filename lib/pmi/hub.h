// The controller's end of one job's PMI traffic. It gathers the nodes' parts of each fence, and
// passes other requests on to the node that can answer. A new hub learns all that it needs from
// what the steps send again; see exchange.h.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "lib/wire/pmi.pb.h"

namespace beo::pmi {

class Hub {
 public:
  using Send = std::function<void(uint32_t node, const wire::PmiMessage&)>;

  Hub(uint32_t node_count, Send send) : node_count_(node_count), send_(std::move(send)) {}

  // It leaves a spawn to its caller. Throws if fences grow too large.
  void take(uint32_t node, const wire::PmiMessage& message);

  // For a node that has linked again: repeats the requests that it has not answered.
  void brief(uint32_t node);

  // How many fences and requests it holds.
  [[nodiscard]] size_t kept() const { return fences_.size() + routed_.size(); }

 private:
  using RequestKey = std::pair<uint32_t, uint64_t>;  // the asker and its id

  struct Part {
    uint64_t id = 0;
    std::string data;
    bool is_answered = false;
  };

  struct Gathering {
    size_t expected = 0;
    std::map<uint32_t, Part> parts;  // by node
    size_t bytes = 0;
    size_t answered = 0;
  };

  void join(uint32_t node, const wire::PmiRequest& request);
  void send_result(const Gathering& fence, uint32_t node);
  void note_answered(const RequestKey& key);
  void send_request(const wire::PmiRequest& request);

  uint32_t node_count_;
  Send send_;
  std::map<std::string, Gathering> fences_;
  size_t bytes_kept_ = 0;
  std::map<RequestKey, std::string> fence_names_;      // of the parts that are not answered
  std::map<uint32_t, std::vector<uint64_t>> settled_;  // by node, which does not know yet
  std::map<RequestKey, wire::PmiRequest> routed_;
};

}  // namespace beo::pmi
