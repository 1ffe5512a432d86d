#include "tests/unit/controller/simulated_node.h"

#include <algorithm>
#include <utility>

#include "lib/wire/step_facts.h"

namespace beo::controller {

std::vector<wire::StepId> SimulatedNode::link() {
  is_linked = true;
  std::vector<wire::StepId> ids;
  for (const auto& [name, step] : steps) {
    ids.push_back(step.id);
    wire::FromStep message;
    for (const auto& output : step.unstored) {
      *message.mutable_output() = output;
      tell(step, message);
    }
    for (const auto& event : step.events) {
      *message.mutable_event() = event;
      tell(step, message);
    }
  }
  return ids;
}

void SimulatedNode::unlink() {
  is_linked = false;
  orders.clear();
  news.clear();
}

void SimulatedNode::tell(const Step& step, wire::FromStep message) {
  *message.mutable_id() = step.id;
  if (is_linked) news.push_back(std::move(message));
}

void SimulatedNode::report(Step& step, const wire::StepEvent& event) {
  wire::FromStep message;
  *message.mutable_event() = step.events.emplace_back(event);
  tell(step, message);
}

void SimulatedNode::obey_next(Time now) {
  const wire::ToStep order = std::move(orders.front());
  orders.pop_front();
  const std::string name = wire::step_name(order.id());
  if (order.has_start()) steps.try_emplace(name, Step{order.id(), order.start()});
  if (!steps.contains(name)) return;
  Step& step = steps[name];
  if (order.has_release() || order.has_let_finish()) return kill_step(name);
  if (order.has_stored()) {
    std::erase_if(step.unstored,
                  [&](const auto& it) { return it.sequence() <= order.stored().sequence(); });
    return;
  }
  step.last_order = now;
  if (step.is_done) return;
  if (order.has_start() || order.has_expectation()) prepare(step, order.has_expectation());
  if (order.has_go()) start(step);
  if (order.has_input()) take_input(step, order.input());
  if (order.has_stop()) stop(step);
}

void SimulatedNode::prepare(Step& step, bool has_expectation) {
  const bool waits = step.id.role() == wire::RANKS && !step.spec.job().share_paths().empty();
  if ((waits && !has_expectation) || std::exchange(step.is_ready, true)) return;
  wire::StepEvent event;
  if (step.id.role() == wire::CHECKS) {
    event.mutable_expectation();
    report(step, event);
  }
  if (is_picky && step.spec.job().name() == "unfit") {
    event.mutable_refusal()->set_cause("unfit");
  } else {
    event.set_ready(true);
  }
  report(step, event);
}

void SimulatedNode::start(Step& step) {
  if (!step.is_ready) {
    wire::StepEvent event;
    event.mutable_breakdown()->set_code(125);
    return report(step, event);
  }
  if (step.has_started) return;
  on_start(step);
  step.has_started = true;
  for (const auto& rank : step.spec.place().ranks()) step.ranks.push_back(rank.rank());
}

void SimulatedNode::take_input(Step& step, const wire::Input& input) {
  if (input.offset() > step.input.size()) return;
  const size_t known = std::min(step.input.size() - input.offset(), input.data().size());
  step.input.append(input.data(), known);
  step.input_has_ended = step.input_has_ended || input.end();
  wire::FromStep message;
  message.mutable_input_taken()->set_writer(input.writer());
  message.mutable_input_taken()->set_offset(step.input.size());
  message.mutable_input_taken()->set_closed(step.input_has_ended);
  tell(step, message);
}

void SimulatedNode::print(Step& step, uint32_t rank, const std::string& line) {
  wire::FromStep message;
  wire::Output& output = *message.mutable_output();
  output.set_sequence(++step.last_sequence);
  wire::Chunk& chunk = *output.add_chunks();
  chunk.set_rank(rank);
  chunk.set_data(line);
  step.unstored.push_back(output);
  tell(step, message);
}

void SimulatedNode::end_rank(Step& step, int code) {
  wire::StepEvent event;
  event.mutable_exit()->set_rank(step.ranks.back());
  event.mutable_exit()->set_exit_code(code);
  event.mutable_exit()->set_victim(code == 143);
  step.ranks.pop_back();
  report(step, event);
  if (code != 143 && step.spec.job().has_exec()) stop(step);
}

void SimulatedNode::stop(Step& step) {
  while (!step.ranks.empty()) end_rank(step, 143);
  wire::StepEvent event;
  event.mutable_done();
  step.is_done = true;
  report(step, event);
}

void SimulatedNode::time_out(Step& step) {
  wire::StepEvent event;
  event.set_timed_out(true);
  report(step, event);
  stop(step);
}

void SimulatedNode::expire_leases(Time now) {
  for (auto& [name, step] : steps) {
    const Millis lease(step.spec.lease_ms());
    if (step.is_done || lease == Millis(0) || now < step.last_order + lease) continue;
    wire::StepEvent event;
    event.mutable_breakdown()->set_code(125);
    report(step, event);
    stop(step);
  }
}

void SimulatedNode::kill_step(const std::string& name) {
  wire::FromStep message;
  message.mutable_gone();
  tell(steps.at(name), message);
  steps.erase(name);
}

}  // namespace beo::controller
