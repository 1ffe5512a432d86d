// The step's line to the controller, by way of whichever agent is running. It keeps all that it
// has said, so nobody above it need store anything before the job ends.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "daemon/step/stdio/spool.h"
#include "lib/base/os/poller.h"
#include "lib/wire/frame_socket.h"

namespace beo::step {

class Uplink {
 public:
  using OrderHandler = std::function<void(const wire::ToStep&)>;

  Uplink(Fd listener, Fd agent, OrderHandler on_order, std::function<void()> on_reconnect);

  // Sends what is due, then waits for more orders.
  void arm(Poller& poller);
  void flush();

  void open_spool(const std::string& folder, uint64_t log_limit_bytes);
  void report(wire::StepEvent event);

  // Not kept: whoever sends this sends it again on a new connection.
  void send_pmi(const wire::PmiMessage& message);

  void report_input(const wire::InputTaken& taken);
  void report_done(const std::string& stuck);
  void add_output(wire::Chunk chunk);

  // False while ranks should wait for the controller to catch up.
  [[nodiscard]] bool takes_output() const;
  [[nodiscard]] size_t read_bytes() const { return spool_.batch_bytes(); }
  [[nodiscard]] bool is_connected() const { return agent_.is_open(); }

 private:
  void accept();
  void take_orders();
  void send(wire::FromStep& message);
  [[nodiscard]] bool in_contact() const;

  Fd listener_;
  OrderHandler on_order_;
  std::function<void()> on_reconnect_;
  wire::FrameSocket agent_;
  Spool spool_{""};
  std::vector<wire::StepEvent> events_;
  std::optional<wire::StepEvent> done_;
  size_t events_sent_ = 0;
  bool done_sent_ = false;
  bool lossless_ = false;
  Time last_contact_ = Clock::now();
};

}  // namespace beo::step
