#include "daemon/step/stdio/spool.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "lib/base/os/file_hash.h"
#include "lib/base/os/files.h"

namespace beo::step {
namespace {

constexpr uint64_t memory_budget = 4 << 20;
constexpr uint64_t window_bytes = 1 << 20;
constexpr size_t window_batches = 64;
constexpr size_t newest_in_memory = 4;  // so that a full disk cannot take the end
constexpr uint64_t disk_reserve = 64 << 20;

std::string checksum_of(std::string_view bytes) {
  FileHash hash;
  hash.add(bytes);
  return hash.finish();
}

}  // namespace

void Spool::set_log_limit(uint64_t bytes) {
  limit_ = std::max(bytes, memory_budget);
  batch_bytes_ = std::clamp<uint64_t>(bytes / 32, 2048, batch_bytes_);
}

std::string Spool::path_of(const Batch& batch) const {
  return folder_ + "/spool." + std::to_string(batch.sequence);
}

void Spool::add(wire::Chunk chunk, bool may_drop) {
  const size_t size = chunk.ByteSizeLong();
  const bool fresh = batches_.empty() || batches_.back().sequence <= ever_sent_ ||
                     batches_.back().size + size > batch_bytes_ ||
                     batches_.back().size >= batch_bytes_ / 2;
  if (fresh) batches_.push_back({.sequence = next_sequence_++});
  Batch& batch = batches_.back();
  batch.printed += chunk.data().size();
  *batch.message.mutable_output()->add_chunks() = std::move(chunk);
  batch.size += size;
  bytes_ += size;
  memory_bytes_ += size;
  if (fresh) make_room(may_drop);
}

void Spool::make_room(bool may_drop) {
  while (may_drop && bytes_ > limit_) {
    size_t index = 0;
    for (uint64_t kept = 0; index < batches_.size(); kept += batches_[index++].size) {
      if (kept >= limit_ / 2 && batches_[index].sequence > ever_sent_) break;
    }
    if (index + newest_in_memory >= batches_.size()) break;
    drop(index);
  }
  if (memory_bytes_ <= memory_budget || batches_.size() <= newest_in_memory) return;
  const size_t index = batches_.size() - newest_in_memory - 1;
  Batch& batch = batches_[index];
  if (batch.on_disk || batch.sequence <= ever_sent_) return;
  if (!spill(batch) && may_drop) drop(index);
}

bool Spool::spill(Batch& batch) {
  mkdir(folder_.c_str(), 0700);
  if (free_bytes(folder_) < disk_reserve) return false;
  const Fd file(open(path_of(batch).c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  const std::string bytes = batch.message.SerializeAsString();
  if (!file || !write_all(file.get(), bytes)) {
    unlink(path_of(batch).c_str());
    return false;
  }
  batch.checksum = checksum_of(bytes);
  batch.message.clear_output();
  batch.on_disk = true;
  memory_bytes_ -= batch.size;
  return true;
}

void Spool::drop(size_t index) {
  const Batch& batch = batches_[index];
  batches_[index + 1].lost_before += batch.lost_before + batch.printed;
  forget(batch);
  batches_.erase(batches_.begin() + static_cast<ptrdiff_t>(index));
}

void Spool::forget(const Batch& batch) {
  bytes_ -= batch.size;
  if (batch.on_disk) {
    unlink(path_of(batch).c_str());
  } else {
    memory_bytes_ -= batch.size;
  }
}

wire::FromStep* Spool::next_to_send() {
  if (all_sent() || sent_bytes_ >= window_bytes || sent_ >= window_batches) return nullptr;
  Batch& batch = batches_[sent_++];
  sent_bytes_ += batch.size;
  ever_sent_ = std::max(ever_sent_, batch.sequence);

  const std::string bytes = batch.on_disk ? try_read_file(path_of(batch)).value_or("") : "";
  read_back_.Clear();
  const bool intact =
      !batch.on_disk || (checksum_of(bytes) == batch.checksum && read_back_.ParseFromString(bytes));
  wire::FromStep& message = batch.on_disk ? read_back_ : batch.message;
  message.mutable_output()->set_sequence(batch.sequence);
  message.mutable_output()->set_lost_before(batch.lost_before + (intact ? 0 : batch.printed));
  return &message;
}

void Spool::acknowledge(uint64_t sequence) {
  while (!batches_.empty() && batches_.front().sequence <= std::min(sequence, ever_sent_)) {
    if (sent_ > 0) {
      --sent_;
      sent_bytes_ -= batches_.front().size;
    }
    forget(batches_.front());
    batches_.pop_front();
  }
}

void Spool::send_again() {
  sent_ = 0;
  sent_bytes_ = 0;
}

bool Spool::is_full() const { return bytes_ >= limit_ || memory_bytes_ >= 2 * memory_budget; }

}  // namespace beo::step
