// Conversations with the nodes' probes, through the controller. They end with the connection.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/clock.h"
#include "lib/client/connection.h"

namespace beo::client {

class ProbeTalk {
 public:
  explicit ProbeTalk(Connection controller) : controller_(std::move(controller)) {}

  // Conversations are numbered by the caller. Each has a probe of its own.
  void ask(uint64_t conversation, const std::string& node, wire::ToProbe question);

  // Nothing once the deadline has passed.
  [[nodiscard]] std::optional<wire::FromProbe> next(Time deadline);

 private:
  Connection controller_;
};

}  // namespace beo::client
