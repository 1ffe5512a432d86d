#include "daemon/controller/nodes/membership.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "lib/base/ipv4.h"
#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/base/random.h"
#include "lib/base/text.h"
#include "lib/enrol/revive.h"
#include "lib/net/tcp.h"
#include "lib/state/agent_folder.h"
#include "lib/system/account.h"

namespace beo::controller {
namespace {

constexpr int first_port = 7477;
constexpr int ports_tried = 1000;
constexpr std::chrono::minutes invitation_life{10};

std::string head_name() {
  std::string name = host_name();
  const auto fits = [](unsigned char it) {
    return std::isalnum(it) != 0 || it == '-' || it == '_' || it == '.';
  };
  return !name.empty() && name[0] != '-' && std::ranges::all_of(name, fits) ? name : "head";
}

// Those in the configured subnet, if there is one.
std::vector<std::string> outside_addresses(const std::string& network) {
  const auto subnet = parse_subnet(network);
  std::vector<std::string> addresses;
  for (const Interface& interface : local_interfaces()) {
    if (is_loopback(interface.address) || (subnet && !subnet->contains(interface.address)))
      continue;
    addresses.push_back(interface.address);
  }
  if (addresses.empty()) {
    throw subnet ? Error("the head has no address in " + network,
                         "correct network.subnet in the configuration")
                 : Error("the head has no IPv4 address at which nodes could reach it");
  }
  return addresses;
}

}  // namespace

Membership::Membership(Places places, Store& store, Roster& roster, Links& links,
                       const wire::Settings& settings)
    : places_(std::move(places)),
      store_(store),
      roster_(roster),
      links_(links),
      settings_(settings),
      cluster_(store.value("cluster")),
      revival_key_(store.value("revival_private_key")) {
  if (cluster_.empty()) store_.set_value("cluster", cluster_ = random_hex());
  for (auto& record : store_.nodes()) roster_.add(std::move(record), Clock::now());
  if (!roster_.has_head()) add_local(head_name(), wire::HEAD, Clock::now());
}

bool Membership::has_remote_nodes() const {
  return !guests_.empty() || std::ranges::any_of(roster_.all(), &Node::is_remote);
}

// Other machines' agents know only the port they were given, so with any of them it must stay.
void Membership::choose_port() {
  const int kept = static_cast<int>(parse_integer(store_.value("port")).value_or(0));
  int port = settings_.port() != 0 ? static_cast<int>(settings_.port()) : kept;
  const bool is_fixed = settings_.port() != 0 || has_remote_nodes();
  // It must be free on every address, for the day that a node is added.
  const auto take = [&](int candidate) {
    return (is_fixed || !port_claims_.is_anothers(candidate)) && net::is_port_free(candidate) &&
           links_.listen(candidate, has_remote_nodes());
  };
  if (port == 0 || !take(port)) {
    if (is_fixed) {
      throw Error(
          fmt::format("the controller cannot listen on port {}: {}", port, errno_text(errno)),
          "free it, or set another as network.port and run: beoctl up");
    }
    for (port = first_port; !take(port); ++port) {
      if (port >= first_port + ports_tried)
        throw_errno("the controller finds no port to listen on");
    }
  }
  if (port != kept) {
    port_claims_.give_up(kept);
    store_.set_value("port", std::to_string(port));
  }
  keep_port();
}

void Membership::keep_port() {
  next_claim_ = Clock::now() + std::chrono::hours(24);
  has_remote_nodes() ? port_claims_.claim(links_.port()) : port_claims_.give_up(links_.port());
}

void Membership::listen() {
  keep_port();
  if (links_.listen(links_.port(), has_remote_nodes())) return;
  const int cause = errno;
  std::ignore = links_.listen(links_.port(), false);
  throw Error(
      fmt::format("the controller cannot listen on port {}: {}", links_.port(), errno_text(cause)));
}

std::optional<std::string> Membership::key_of(const std::string& node) const {
  if (const Node* const known = roster_.find(node)) return known->record.key();
  const auto guest = guests_.find(node);
  if (guest == guests_.end()) return std::nullopt;
  return guest->second.record.key();
}

wire::Enrolment Membership::enrolment_of(const wire::NodeRecord& record) const {
  wire::Enrolment enrolment;
  enrolment.set_format(enrolment_format);
  enrolment.set_cluster(cluster_);
  enrolment.set_node(record.name());
  enrolment.set_key(record.key());
  enrolment.set_controller_port(links_.port());
  enrolment.set_head(roster_.head().name());
  enrolment.set_head_user(user_name());
  return enrolment;
}

wire::Invitations Membership::invite(const wire::NodeRecords& guests, Time now) {
  const auto addresses = outside_addresses(settings_.subnet());
  if (revival_key_.empty()) {
    const RevivalKey key = make_revival_key();
    store_.set_value("revival_public_key", key.public_key);
    store_.set_value("revival_private_key", key.private_key);
    revival_key_ = key.private_key;
  }
  wire::Invitations invitations;
  invitations.set_revival_public_key(store_.value("revival_public_key"));
  for (wire::NodeRecord record : guests.nodes()) {
    record.set_key(key_of(record.name()).value_or(random_bytes(net::key_bytes)));
    if (roster_.find(record.name()) == nullptr)
      guests_[record.name()] = {record, now + invitation_life};
    wire::Enrolment& enrolment = *invitations.add_enrolments() = enrolment_of(record);
    enrolment.mutable_controller_addresses()->Assign(addresses.begin(), addresses.end());
    *enrolment.mutable_share_paths() = settings_.share_paths();
  }
  listen();
  return invitations;
}

Node& Membership::welcome(const std::string& node, Time now) {
  if (Node* const known = roster_.find(node)) return *known;
  const auto guest = guests_.find(node);
  if (guest == guests_.end())
    throw Error(node + " is not a node of this cluster", "beoctl node add " + node);
  store_.save_node(guest->second.record);
  Node& added = roster_.add(guest->second.record, now);
  guests_.erase(guest);
  return added;
}

void Membership::admit(const wire::Admit& result, Time now) {
  for (const auto& name : result.failed()) guests_.erase(name);
  for (const auto& given : result.admitted()) {
    Node& node = welcome(given.name(), now);
    wire::NodeRecord record = node.record;
    if (given.slots() != 0) record.set_slots(given.slots());
    if (given.has_own_agent()) record.set_own_agent(given.own_agent());
    if (given.has_revival()) {
      record.set_ssh_user(given.ssh_user());
      record.set_ssh_port(given.ssh_port());
      *record.mutable_revival() = given.revival();
    }
    save(node, record);
  }
  listen();
}

void Membership::add_local(const std::string& name, wire::NodeKind kind, Time now) {
  wire::NodeRecord record;
  record.set_name(name);
  record.set_kind(kind);
  record.set_key(random_bytes(net::key_bytes));
  store_.save_node(record);
  roster_.add(std::move(record), now);
}

void Membership::add_practice_nodes(uint32_t count, uint32_t slots, Time now) {
  for (uint32_t number = 1; number <= count; ++number) {
    const std::string name = fmt::format("local{}", number);
    if (roster_.find(name) == nullptr) add_local(name, wire::PRACTICE, now);
    Node& node = *roster_.find(name);
    if (node.record.kind() != wire::PRACTICE) throw Error(name + " is the name of a real node");
    wire::NodeRecord record = node.record;
    if (slots != 0) record.set_slots(slots);
    save(node, record);
  }
}

void Membership::save(Node& node, const wire::NodeRecord& record) {
  if (record.SerializeAsString() == node.record.SerializeAsString()) return;
  store_.save_node(record);
  node.record = record;
}

void Membership::remove(const std::string& node) {
  store_.remove_node(node);
  roster_.remove(node);
  listen();
}

std::string Membership::node_build() const { return name_of(places_.node_programs); }

void Membership::tick(Time now) {
  if (now >= next_claim_) keep_port();
  if (std::erase_if(guests_, [&](const auto& guest) { return now >= guest.second.expires; }) > 0)
    listen();
}

AgentRestarter::Attempt Membership::agent_starter(const Node& node) const {
  if (node.is_remote()) {
    return [revival = node.record.revival(), key = revival_key_]() -> std::optional<Error> {
      if (!revival.host().empty()) return revive_agent(revival, key);
      return Error("its agent is not connected, and only `beoctl up` can start it");
    };
  }
  wire::Enrolment enrolment = enrolment_of(node.record);
  enrolment.add_controller_addresses("127.0.0.1");
  return [places = places_, enrolment]() -> std::optional<Error> {
    ensure_agent(places.root, enrolment, places.node_programs);
    return std::nullopt;
  };
}

}  // namespace beo::controller
