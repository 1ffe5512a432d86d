#include "daemon/step/uplink.h"

#include "lib/base/os/unix_socket.h"

namespace beo::step {
namespace {

constexpr uint64_t high_water = 2 << 20;
// A controller that holds output back repeats its acknowledgement more often than this.
constexpr Millis contact_lasts{2000};

int64_t clock_ms() {
  return std::chrono::duration_cast<Millis>(Clock::now().time_since_epoch()).count();
}

}  // namespace

Uplink::Uplink(Fd listener, Fd agent, OrderHandler on_order, std::function<void()> on_reconnect)
    : listener_(std::move(listener)),
      on_order_(std::move(on_order)),
      on_reconnect_(std::move(on_reconnect)),
      agent_(std::move(agent)) {}

void Uplink::open_spool(const std::string& folder, uint64_t log_limit_bytes) {
  spool_ = Spool(folder);
  spool_.set_log_limit(log_limit_bytes);
}

void Uplink::arm(Poller& poller) {
  flush();
  poller.on(agent_.fd(), agent_.wanted_events(), [this] {
    agent_.transfer();
    take_orders();
  });
  poller.on(listener_.get(), POLLIN, [this] { accept(); });
  if (!takes_output() && in_contact()) poller.wake_at(last_contact_ + contact_lasts);
}

void Uplink::accept() {
  Fd connection = accept_owner(listener_.get());
  if (!connection) return;
  agent_ = wire::FrameSocket(std::move(connection));
  events_sent_ = 0;
  done_sent_ = false;
  spool_.send_again();
  last_contact_ = Clock::now();
  on_reconnect_();
}

void Uplink::take_orders() {
  while (const auto frame = agent_.next()) {
    const auto order = wire::parse<wire::ToStep>(*frame);
    if (!order) continue;
    if (order->has_stored()) {
      spool_.acknowledge(order->stored().sequence());
      lossless_ = order->stored().lossless();
      last_contact_ = Clock::now();
    } else {
      on_order_(*order);
    }
  }
}

void Uplink::send(wire::FromStep& message) {
  message.set_now_ms(clock_ms());
  agent_.send(message);
}

void Uplink::flush() {
  if (!agent_.is_open()) return;
  while (wire::FromStep* const output = spool_.next_to_send()) send(*output);
  wire::FromStep message;
  for (; events_sent_ < events_.size(); ++events_sent_) {
    *message.mutable_event() = events_[events_sent_];
    send(message);
  }
  if (done_ && spool_.all_sent() && !std::exchange(done_sent_, true)) {
    *message.mutable_event() = *done_;
    send(message);
  }
  agent_.flush();
}

void Uplink::report(wire::StepEvent event) {
  event.set_time_ms(clock_ms());
  events_.push_back(std::move(event));
}

void Uplink::send_pmi(const wire::PmiMessage& message) {
  wire::FromStep news;
  *news.mutable_pmi() = message;
  send(news);
}

void Uplink::report_input(const wire::InputTaken& taken) {
  wire::FromStep message;
  *message.mutable_input_taken() = taken;
  send(message);
}

void Uplink::report_done(const std::string& stuck) {
  done_.emplace().mutable_done()->set_stuck(stuck);
}

void Uplink::add_output(wire::Chunk chunk) {
  if (spool_.bytes() == 0) last_contact_ = Clock::now();  // there was nothing to answer
  chunk.set_time_ms(clock_ms());
  spool_.add(std::move(chunk), !lossless_ && !in_contact());
}

bool Uplink::in_contact() const {
  return is_connected() && Clock::now() < last_contact_ + contact_lasts;
}

bool Uplink::takes_output() const {
  return in_contact() ? spool_.bytes() < high_water : !(lossless_ && spool_.is_full());
}

}  // namespace beo::step
