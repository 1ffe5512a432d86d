#include "daemon/controller/nodes/nodes.h"

#include <algorithm>

#include "lib/base/log.h"
#include "lib/base/units.h"

namespace beo::controller {

Nodes::Nodes(net::Loop& loop, Membership::Places places, Store& store, const wire::Settings& shared,
             Handlers handlers)
    : settings(shared),
      links(loop,
            {[this](const std::string& node) { return membership.key_of(node); },
             std::bind_front(&Nodes::on_message, this), std::bind_front(&Nodes::on_closed, this)}),
      membership(std::move(places), store, roster, links, settings),
      restarter(
          loop, roster, [this](const Node& node) { return membership.agent_starter(node); },
          handlers.on_change),
      store_(store),
      handlers_(std::move(handlers)) {
  for (const Node* node : roster.all())
    roster.find(node->name())->note = "the cluster is stopped; start it with: beoctl up";
}

void Nodes::open(Time now) {
  membership.choose_port();
  last_hello_ = now;
  for (const Node* listed : roster.all()) {
    Node& node = *roster.find(listed->name());
    node.heard = now;
    node.note.clear();
  }
}

bool Nodes::have_settled(Time now) const {
  constexpr Millis wait_for_agents{4000};
  constexpr Millis wait_for_shares{1000};
  return now >= last_hello_ + wait_for_agents ||
         std::ranges::all_of(roster.all(), [&](const Node* node) {
           return node->linked
                      ? !shares.is_unsettled(node->name()) || now >= last_hello_ + wait_for_shares
                      : restarter.has_failed(node->name());
         });
}

void Nodes::dismiss(const std::string& node, bool remove_files) {
  wire::ToAgent order;
  order.mutable_shutdown()->set_remove_files(remove_files);
  links.send(node, order);
}

void Nodes::send(const std::string& node, const wire::ToStep& order) {
  const Node* const known = roster.find(node);
  if (known != nullptr && !known->linked) return;  // it gets every order after its Hello
  wire::ToAgent message;
  *message.mutable_step() = order;
  links.send(node, message);
}

void Nodes::on_message(const std::string& name, wire::FromAgent& message,
                       const std::string& head_address) {
  if (message.has_hello()) return on_hello(name, message.hello(), head_address);
  Node* const node = roster.find(name);
  if (node == nullptr) return;
  node->heard = Clock::now();
  if (message.has_sample()) on_sample(*node, std::move(*message.mutable_sample()));
  if (message.has_mounts_changed()) shares.node_linked(name, node->heard);
  if (message.has_probe() && !probes.pass_on(name, message.probe())) {
    shares.on_answer(name, message.probe(), node->heard);
    handlers_.on_change();
  }
  if (message.has_step() && (message.step().id().role() == wire::RANKS || node == &roster.head()))
    handlers_.on_step(name, *message.mutable_step());
}

void Nodes::on_sample(Node& node, wire::Sample fresh) {
  if (node.sample.gpus_unread()) handlers_.on_change();
  node.take_sample(std::move(fresh));
  const wire::Sample& sample = node.sample;
  handlers_.on_sample(node);
  if (sample.gpus_unread() || std::cmp_equal(sample.gpus_size(), node.record.gpus())) return;
  node.record.set_gpus(sample.gpus_size());
  try {
    store_.save_node(node.record);
  } catch (const Error& error) {
    log("{}: {}", node.name(), error.what());
  }
}

void Nodes::hang_up(const std::string& node) {
  probes.node_down(node);
  shares.node_down(node, Clock::now());
}

void Nodes::on_hello(const std::string& name, const wire::Hello& hello,
                     const std::string& head_address) {
  const Time now = last_hello_ = Clock::now();
  Node& node = membership.welcome(name, now);
  if (hello.protocol() != wire::protocol_version || hello.topology().cores().empty()) {
    node.note = "its agent, version " + hello.version() +
                ", does not fit; run: beoctl node upgrade " + name;
    throw Error(node.note);
  }
  const std::string last_boot = node.record.boot_id();
  node.record.set_address(hello.address());
  node.record.set_boot_id(hello.boot_id());
  node.record.set_version(hello.version());
  node.record.set_build(hello.build());
  node.record.set_architecture(hello.architecture());
  node.record.set_log_path(hello.log_path());
  *node.record.mutable_topology() = Store::without_details(hello.topology());
  hang_up(name);  // this link may replace another
  node.cpu_features.assign(hello.cpu_features().begin(), hello.cpu_features().end());
  node.linked = true;
  node.needs_upgrade = hello.step_protocol() != wire::step_protocol_version;
  node.heard = now;
  node.head_address = head_address;
  on_sample(node, hello.sample());
  node.note.clear();
  log("{} is up at {}", name, hello.address());

  send_heartbeat_rate(name);
  const std::vector<wire::StepId> steps(hello.steps().begin(), hello.steps().end());
  handlers_.on_linked(name, steps, !last_boot.empty() && last_boot != hello.boot_id());
  shares.node_linked(name, now);
  handlers_.on_change();
  // Last, so that a crash cannot forget a reboot. A full disk must not keep the node out.
  try {
    store_.save_node(node.record, hello.topology());
  } catch (const Error& error) {
    log("{}: {}", name, error.what());
  }
}

void Nodes::on_closed(const std::string& name, const std::string& why) {
  if (Node* const node = roster.find(name); node != nullptr && std::exchange(node->linked, false)) {
    log("{} is down: {}", name, why);
  }
  hang_up(name);
  handlers_.on_change();
}

void Nodes::send_heartbeat_rate(const std::string& node) {
  wire::ToAgent order;
  order.set_heartbeat_ms(std::min<uint64_t>(1000, settings.down_after_ms() / 3));
  links.send(node, order);
}

void Nodes::check_silence(Time now, Clock::duration overslept) {
  const Millis down_after(settings.down_after_ms());
  for (const Node* listed : roster.all()) {
    if (overslept.count() == 0 && (!listed->linked || now - listed->heard < down_after)) continue;
    Node& node = *roster.find(listed->name());
    node.heard = std::min(now, node.heard + overslept);
    if (!node.linked || now - node.heard < down_after) continue;
    links.close(node.name());
    on_closed(node.name(), "silent for " + format_duration(down_after));
  }
}

}  // namespace beo::controller
