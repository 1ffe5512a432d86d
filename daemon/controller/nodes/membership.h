#pragma once

#include <map>
#include <optional>
#include <string>

#include "daemon/controller/nodes/agent_restarter.h"
#include "daemon/controller/nodes/links.h"
#include "daemon/controller/nodes/port_claims.h"
#include "daemon/controller/store/store.h"
#include "lib/wire/control.pb.h"

namespace beo::controller {

// Who belongs to the cluster: keeps the roster and the store in step, hands out keys, and listens
// on an outside address only while some node needs that.
class Membership {
 public:
  struct Places {
    std::string root;
    std::string node_programs;
  };

  Membership(Places places, Store& store, Roster& roster, Links& links,
             const wire::Settings& settings);

  // Until then, no agent can connect.
  void choose_port();

  [[nodiscard]] const std::string& cluster() const { return cluster_; }
  [[nodiscard]] std::optional<std::string> key_of(const std::string& node) const;

  // A key is good from the invitation on. The node is on record once its agent has used the key,
  // or the client has admitted it, so that a failed `node add` leaves no trace.
  [[nodiscard]] wire::Invitations invite(const wire::NodeRecords& guests, Time now);
  void admit(const wire::Admit& result, Time now);
  Node& welcome(const std::string& node, Time now);

  void add_practice_nodes(uint32_t count, uint32_t slots, Time now);
  void save(Node& node, const wire::NodeRecord& record);
  void remove(const std::string& node);
  void tick(Time now);

  // The hash of the kit for nodes that this controller came with.
  [[nodiscard]] std::string node_build() const;

  [[nodiscard]] AgentRestarter::Attempt agent_starter(const Node& node) const;

 private:
  struct Guest {
    wire::NodeRecord record;
    Time expires;
  };

  void add_local(const std::string& name, wire::NodeKind kind, Time now);
  [[nodiscard]] wire::Enrolment enrolment_of(const wire::NodeRecord& record) const;
  [[nodiscard]] bool has_remote_nodes() const;
  void keep_port();
  void listen();

  Places places_;
  PortClaims port_claims_{places_.root};
  Time next_claim_;
  Store& store_;
  Roster& roster_;
  Links& links_;
  const wire::Settings& settings_;
  std::string cluster_;
  std::string revival_key_;
  std::map<std::string, Guest> guests_;
};

}  // namespace beo::controller
