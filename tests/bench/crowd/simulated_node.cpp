#include "tests/bench/crowd/simulated_node.h"

#include <csignal>

#include "lib/base/architecture.h"
#include "lib/base/clock.h"
#include "lib/base/version.h"
#include "lib/share/token.h"
#include "lib/wire/frame.h"
#include "lib/wire/step_facts.h"

namespace beo::bench {

wire::Sample SimulatedNode::sample() {
  const auto up_to = [this](float most) {
    return std::uniform_real_distribution<float>(0, most)(random_);
  };
  wire::Sample sample;
  for (uint32_t cpu = 0; cpu < topology_.threads(); ++cpu) {
    wire::CpuUse& use = *sample.add_cpus();
    use.set_cpu(cpu);
    use.set_user_percent(up_to(15));
    use.set_system_percent(up_to(3));
    use.set_iowait_percent(up_to(1));
  }
  sample.set_cpu_percent(up_to(18));
  sample.set_load1(up_to(3));
  sample.set_load5(up_to(3));
  sample.set_load15(up_to(3));
  sample.set_memory_bytes(uint64_t{64} << 30);
  sample.set_memory_used_bytes(random_());
  sample.set_network_receive_bytes_per_second(random_() % 1'000'000);
  sample.set_network_send_bytes_per_second(random_() % 1'000'000);
  sample.set_disk_write_bytes_per_second(random_() % 1'000'000);
  sample.set_temperature_celsius(40 + up_to(20));
  return sample;
}

void SimulatedNode::greet(const std::string& address) {
  steps_.clear();
  wire::FromAgent message;
  wire::Hello& hello = *message.mutable_hello();
  hello.set_protocol(wire::protocol_version);
  hello.set_step_protocol(wire::step_protocol_version);
  hello.set_version(std::string(version()));
  hello.set_architecture(own_architecture().name());
  hello.set_boot_id("simulated");
  hello.set_address(address);
  *hello.mutable_topology() = topology_;
  *hello.mutable_sample() = sample();
  say_(message);
}

void SimulatedNode::report_load() {
  wire::FromAgent message;
  *message.mutable_sample() = sample();
  say_(message);
}

void SimulatedNode::answer(const wire::ToProbe& question) {
  wire::FromAgent message;
  wire::FromProbe& answer = *message.mutable_probe();
  answer.set_conversation(question.conversation());
  answer.set_unix_ms(unix_millis());
  if (question.has_close()) return;
  if (question.has_look()) {
    *answer.mutable_look() = look_at_share(question.share());
  } else if (question.has_visit()) {
    *answer.mutable_visited() = visit_token(question.visit());
    answer.set_more(true);
    say_(message);
    *answer.mutable_lock() = try_token_lock(question.visit());
    answer.set_more(false);
  } else {
    answer.mutable_problem()->set_cause("{host} is only simulated");
  }
  say_(message);
}

void SimulatedNode::report(const wire::StepId& id, const wire::StepEvent& event) {
  wire::FromAgent message;
  *message.mutable_step()->mutable_id() = id;
  *message.mutable_step()->mutable_event() = event;
  say_(message);
}

void SimulatedNode::end_ranks(const wire::StepId& id, wire::StepSpec& step, bool as_victims) {
  for (const wire::RankPlace& rank : step.place().ranks()) {
    wire::StepEvent event;
    event.mutable_exit()->set_rank(rank.rank());
    event.mutable_exit()->set_victim(as_victims);
    event.mutable_exit()->set_signal(as_victims ? SIGTERM : 0);
    report(id, event);
  }
  step.mutable_place()->clear_ranks();
}

void SimulatedNode::obey(const wire::ToStep& order) {
  const std::string name = wire::step_name(order.id());
  wire::StepEvent event;
  if (order.has_start() && steps_.try_emplace(name, order.start()).second) {
    event.set_ready(true);
    report(order.id(), event);
  }
  if (!steps_.contains(name)) return;
  wire::StepSpec& step = steps_.at(name);
  const bool ends_now = order.has_go() && *step.job().command().argv().rbegin() == "true";
  if (order.has_go()) {
    for (const auto& rank : step.place().ranks())
      event.mutable_started()->add_ranks()->set_rank(rank.rank());
    report(order.id(), event);
  }
  if (ends_now || order.has_stop()) end_ranks(order.id(), step, order.has_stop());
  if (order.has_stop() || (ends_now && step.job().has_exec())) {
    event.mutable_done();
    report(order.id(), event);
  }
  if (!order.has_release()) return;
  steps_.erase(name);
  wire::FromAgent message;
  *message.mutable_step()->mutable_id() = order.id();
  message.mutable_step()->mutable_gone();
  say_(message);
}

}  // namespace beo::bench
