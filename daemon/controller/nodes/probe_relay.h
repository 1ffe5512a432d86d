#pragma once

#include <map>
#include <string>

#include "daemon/controller/api/client.h"
#include "daemon/controller/nodes/links.h"
#include "daemon/controller/nodes/roster.h"
#include "daemon/controller/nodes/share_round.h"
#include "lib/base/random.h"

namespace beo::controller {

// Carries questions to probes: the controller's own, and those of clients, whose conversations end
// when they leave.
class ProbeRelay final : public ProbeLine {
 public:
  ProbeRelay(const Roster& roster, Links& links) : roster_(roster), links_(links) {}

  uint64_t new_conversation() override { return ++last_conversation_; }
  void ask(const wire::ToProbe& question) override;
  [[nodiscard]] int64_t wall_clock_ms() const override { return unix_millis(); }

  void ask_for(Client& client, wire::ToProbe question);
  void leave(Client& client);
  void node_down(const std::string& node);

  // False if it is not for a client.
  bool pass_on(const std::string& node, const wire::FromProbe& answer);

 private:
  struct Asker {
    Client* client;
    std::string node;
    uint64_t conversation;  // the client's own number for it
  };

  static void tell_down(const Asker& asker);

  const Roster& roster_;
  Links& links_;
  uint64_t last_conversation_ = random_number() >> 1;  // an agent may remember an earlier one
  std::map<uint64_t, Asker> askers_;
};

}  // namespace beo::controller
