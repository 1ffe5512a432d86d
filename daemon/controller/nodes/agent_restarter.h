#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "daemon/controller/nodes/roster.h"
#include "lib/base/error.h"
#include "lib/net/loop.h"

namespace beo::controller {

// Starts the agent of any node that is not linked, with a growing pause between tries.
class AgentRestarter {
 public:
  // Blocks, so it runs on a thread of its own and must hold copies of what it needs.
  using Attempt = std::function<std::optional<Error>()>;

  AgentRestarter(net::Loop& loop, Roster& roster, std::function<Attempt(const Node&)> prepare,
                 std::function<void()> on_result)
      : loop_(loop),
        roster_(roster),
        prepare_(std::move(prepare)),
        on_result_(std::move(on_result)) {}

  void tick(Time now);

  // Skips the pause in which a living agent would connect by itself.
  void hurry(const std::string& node, Time now);

  void set_enabled(bool enabled) { enabled_ = enabled; }
  [[nodiscard]] bool has_failed(const std::string& node) const;
  [[nodiscard]] bool is_busy() const { return threads_ > 0; }

 private:
  struct Attempts {
    Time next_try;
    Millis pause{1000};
    bool busy = false;
    bool failed = false;
  };

  void begin(const Node& node, Attempts& attempts);
  void finish(const std::string& name, const std::optional<Error>& error);

  net::Loop& loop_;
  Roster& roster_;
  std::function<Attempt(const Node&)> prepare_;
  std::function<void()> on_result_;
  std::map<std::string, Attempts> attempts_;
  int threads_ = 0;
  bool enabled_ = true;
};

}  // namespace beo::controller
