// The step's line to the controller, by way of whichever agent is running. It keeps all that it
// has said, so nobody above it need store anything before the job ends.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "daemon/step/spool.h"
#include "lib/base/poller.h"
#include "lib/wire/frame_socket.h"

namespace beo::step {

class Uplink {
 public:
  using OrderHandler = std::function<void(const wire::ToStep&)>;

  Uplink(Fd listener, const std::string& folder, OrderHandler on_order);

  // Sends what is due, then waits for more orders.
  void arm(Poller& poller);
  void flush();

  void set_log_limit(uint64_t bytes) { spool_.set_log_limit(bytes); }
  void report(wire::StepEvent event);
  void report_input(const wire::InputTaken& taken);
  void report_done(const std::string& stuck);
  void add_output(wire::Chunk chunk);

  // False while ranks should wait for the controller to catch up.
  [[nodiscard]] bool takes_output() const;
  [[nodiscard]] size_t read_bytes() const { return spool_.batch_bytes(); }
  [[nodiscard]] bool is_connected() const { return agent_.is_open(); }

 private:
  void accept();
  void receive();
  void send(wire::FromStep& message);
  [[nodiscard]] bool in_contact() const;

  Fd listener_;
  OrderHandler on_order_;
  wire::FrameSocket agent_;
  Spool spool_;
  std::vector<wire::StepEvent> events_;
  std::optional<wire::StepEvent> done_;
  size_t events_sent_ = 0;
  bool done_sent_ = false;
  bool owed_ = false;
  Time last_contact_ = Clock::now();
};

}  // namespace beo::step
