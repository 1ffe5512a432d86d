#include "tests/bench/crowd/simulated_agent.h"

#include <algorithm>

#include "lib/base/random.h"

namespace beo::bench {
namespace {

constexpr Millis soonest_redial{20};
constexpr Millis latest_redial{500};

}  // namespace

SimulatedAgent::SimulatedAgent(net::Loop& loop, wire::Enrolment enrolment,
                               const wire::Topology& topology)
    : loop_(loop),
      enrolment_(std::move(enrolment)),
      node_(topology, [this](const wire::FromAgent& it) { link_->send(it); }),
      timer_(loop),
      retry_(soonest_redial) {
  dial();
}

void SimulatedAgent::dial() {
  const auto linked = [this](net::TlsLink link) {
    if (!link.channel) return redial();
    link_ = std::move(link.channel);
    link_->start({[this](std::string_view frame) { obey(frame); },
                  [this](const std::string&) { redial(); }});
    node_.greet(link.local_address);
  };
  net::connect_tls(loop_, "127.0.0.1", static_cast<int>(enrolment_.controller_port()),
                   enrolment_.node(), enrolment_.key(), linked);
}

void SimulatedAgent::redial() {
  link_.reset();
  timer_.start(retry_, [this] { dial(); });
  retry_ = std::min(retry_ * 2, latest_redial);
}

void SimulatedAgent::obey(std::string_view frame) {
  const auto order = wire::parse<wire::ToAgent>(frame).value_or(wire::ToAgent());
  if (order.has_step()) node_.obey(order.step());
  if (order.has_probe()) node_.answer(order.probe());
  if (order.heartbeat_ms() == 0) return;
  retry_ = soonest_redial;
  // Real nodes drift apart, and a controller that is woken for each sample has the most to do.
  beat(Millis(random_number() % order.heartbeat_ms()), Millis(order.heartbeat_ms()));
}

void SimulatedAgent::beat(Millis delay, Millis interval) {
  timer_.start(delay, [this, interval] {
    node_.report_load();
    beat(interval, interval);
  });
}

}  // namespace beo::bench
