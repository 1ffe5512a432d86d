// The step's line to the controller, by way of whichever agent is running. It keeps all that it
// has said, so nobody above it need store anything before the job ends.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "daemon/step/post.h"
#include "daemon/step/stdio/spool.h"
#include "lib/base/poller.h"
#include "lib/wire/frame_socket.h"

namespace beo::step {

class Uplink {
 public:
  using OrderHandler = std::function<void(const wire::ToStep&)>;

  Uplink(Post& post, OrderHandler on_order, std::function<void()> on_reconnect);

  // Hands on the orders that have been read already.
  void take_orders();

  // Sends what is due, then waits for more orders.
  void arm(Poller& poller);
  void flush();

  void set_log_limit(uint64_t bytes) { spool_.set_log_limit(bytes); }
  void report(wire::StepEvent event);

  // Not kept: whoever sends this sends it again on a new connection.
  void send_pmi(const wire::PmiMessage& message);

  void report_input(const wire::InputTaken& taken);
  void report_done(const std::string& stuck);
  // The data is that of `parts`, if the chunk has none.
  void add_output(wire::Chunk chunk, wire::Parts parts = {});

  // False while ranks should wait for the controller to catch up.
  [[nodiscard]] bool takes_output() const;
  [[nodiscard]] size_t read_bytes() const { return spool_.batch_bytes(); }
  [[nodiscard]] bool is_connected() const { return agent_.is_open(); }

  // Still connected to the agent that started it, and not grown by bulk output: a rank's peak
  // memory is never less than that of the step that forked it.
  [[nodiscard]] bool is_as_new() const;

 private:
  void accept();
  void send(wire::FromStep& message);
  [[nodiscard]] bool in_contact() const;

  const Fd& listener_;
  OrderHandler on_order_;
  std::function<void()> on_reconnect_;
  wire::FrameSocket& agent_;
  Spool spool_;
  std::vector<wire::StepEvent> events_;
  std::optional<wire::StepEvent> done_;
  size_t events_sent_ = 0;
  bool done_sent_ = false;
  bool owed_ = false;
  bool has_reconnected_ = false;
  uint64_t printed_bytes_ = 0;
  Time last_contact_ = Clock::now();
};

}  // namespace beo::step
