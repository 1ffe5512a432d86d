// Output that the controller has not stored yet. It is normally a few batches in memory. While the
// controller is out of reach it spills to local disk, and past a limit its middle is dropped.
#pragma once

#include <cstdint>
#include <deque>
#include <string>

#include "lib/wire/step.pb.h"

namespace beo::step {

class Spool {
 public:
  explicit Spool(std::string folder) : folder_(std::move(folder)) {}

  // Holding more than the job's log can keep would be useless.
  void set_log_limit(uint64_t bytes);

  void add(wire::Chunk chunk, bool may_drop);

  // Valid until the next call. Null if all has been sent, or if enough is waiting to be
  // acknowledged.
  [[nodiscard]] wire::FromStep* next_to_send();
  void acknowledge(uint64_t sequence);
  void send_again();

  [[nodiscard]] bool all_sent() const { return sent_ == batches_.size(); }
  [[nodiscard]] bool is_full() const;
  [[nodiscard]] uint64_t bytes() const { return bytes_; }
  [[nodiscard]] size_t batch_bytes() const { return batch_bytes_; }

 private:
  struct Batch {
    uint64_t sequence = 0;
    uint64_t lost_before = 0;
    uint64_t printed = 0;  // bytes of output, without their packing
    uint64_t size = 0;
    wire::FromStep message;  // empty if on disk
    bool on_disk = false;
    std::string checksum;  // of what is on disk
  };

  [[nodiscard]] std::string path_of(const Batch& batch) const;
  void make_room(bool may_drop);
  bool spill(Batch& batch);
  void drop(size_t index);
  void forget(const Batch& batch);

  std::string folder_;
  uint64_t limit_ = UINT64_MAX;
  size_t batch_bytes_ = 256 << 10;
  std::deque<Batch> batches_;
  wire::FromStep read_back_;
  uint64_t next_sequence_ = 1;
  uint64_t ever_sent_ = 0;  // batches up to this sequence must not change
  size_t sent_ = 0;         // batches sent on the present connection
  uint64_t sent_bytes_ = 0;
  uint64_t bytes_ = 0;
  uint64_t memory_bytes_ = 0;
};

}  // namespace beo::step
