#include "daemon/controller/output/job_input.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace beo::controller {
namespace {

constexpr off_t data_start = 4096;
constexpr uint64_t piece_bytes = 64 << 10;
constexpr uint64_t most_in_transit = 512 << 10;
constexpr uint64_t freed_at_a_time = 16 << 20;

bool write_at(const Fd& file, const void* data, size_t size, off_t offset) {
  return std::cmp_equal(pwrite(file.get(), data, size, offset), size);
}

}  // namespace

JobInput::JobInput(std::string path, Policy policy)
    : path_(std::move(path)), policy_(policy), file_(open(path_.c_str(), O_RDWR | O_CLOEXEC)) {
  Header stored;
  if (!file_ || pread(file_.get(), &stored, sizeof stored, 0) != sizeof stored) return;
  size_ = std::max<off_t>(0, lseek(file_.get(), 0, SEEK_END) - data_start);
  if (stored.writer != 0) header_ = stored;
}

bool JobInput::accepts(const wire::Input& input, bool has_left) const {
  return header_.writer == input.writer() || (has_left && input.offset() == 0 && !is_whole());
}

bool JobInput::add(const wire::Input& input) {
  if (header_.writer != input.writer()) header_ = {input.writer(), size_};
  const uint64_t offset = header_.start + input.offset();
  if (offset < size_ || input.offset() == 0 || input.end()) last_news_.clear();  // it may lack them
  if (is_whole() || offset > size_) return true;
  if (!file_) file_.reset(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  const std::string& data = input.data();
  Header header = header_;
  if (input.end()) header.end = offset + data.size();
  if (!write_at(file_, &header, sizeof header, 0) ||
      !write_at(file_, data.data(), data.size(), data_start + offset))
    return false;
  if (policy_.is_synced && input.end() && fdatasync(file_.get()) != 0) return false;
  header_ = header;
  const uint64_t before = std::exchange(size_, std::max(size_, offset + data.size()));
  // Or the last sync would keep the controller waiting for all of a large file.
  if (policy_.is_synced && before / freed_at_a_time != size_ / freed_at_a_time)
    sync_file_range(file_.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
  return true;
}

void JobInput::update_readers(const wire::Job& job) {
  const auto& places = job.placement().nodes();
  const auto of_rank = [&](int rank) -> Reader& {
    return readers_[{job.id(), places[rank].node()}];
  };
  if (job.is_exec() && !places.empty()) {
    for (int rank = 0; rank < places.size(); ++rank) of_rank(rank).attempt = job.attempt();
    for (const uint32_t rank : job.begun()) of_rank(static_cast<int>(rank)).has_begun = true;
    for (const auto& exit : job.exits()) of_rank(static_cast<int>(exit.rank())).is_closed = true;
    for (const auto& miss : job.misses()) of_rank(static_cast<int>(miss.rank())).is_closed = true;
  } else if (job.state() == wire::RUNNING && !places.empty()) {
    of_rank(0).attempt = job.attempt();
    of_rank(0).has_begun = true;
  } else if (job.state() != wire::COMPLETING && job.state() != wire::STOPPING) {
    readers_.erase(readers_.lower_bound({job.id(), ""}), readers_.lower_bound({job.id() + 1, ""}));
  }
}

void JobInput::taken(uint64_t job, const std::string& node, const wire::InputTaken& progress) {
  const auto found = readers_.find({job, node});
  if (found == readers_.end()) return;
  Reader& reader = found->second;
  reader.taken = std::clamp(progress.offset(), reader.taken, size_);
  reader.sent = std::max(reader.sent, reader.taken);
  reader.is_closed = reader.is_closed || progress.closed();
  most_taken_ = std::max(most_taken_, reader.taken);
}

bool JobInput::has_run_dry() const {
  return !is_whole() && std::ranges::any_of(readers_, [&](const auto& it) {
    return it.second.has_begun && !it.second.is_closed && it.second.taken == size_;
  });
}

void JobInput::send_again(const std::string& node) {
  for (auto& [key, reader] : readers_) {
    if (key.second != node) continue;
    reader.sent = reader.taken;
    reader.has_end = false;
  }
}

void JobInput::serve(Readers::value_type& entry, const Send& send) const {
  auto& [key, reader] = entry;
  if (reader.has_end || (reader.sent == size_ && !is_whole())) return;
  wire::ToStep order;
  order.mutable_id()->set_job(key.first);
  order.mutable_id()->set_attempt(reader.attempt);
  wire::Input& input = *order.mutable_input();
  input.set_writer(stored_writer);
  while (reader.sent < size_ && reader.sent - reader.taken < most_in_transit) {
    std::string& data = *input.mutable_data();
    data.resize(std::min(piece_bytes, size_ - reader.sent));
    const ssize_t count = pread(file_.get(), data.data(), data.size(), data_start + reader.sent);
    if (std::cmp_not_equal(count, data.size())) return;
    input.set_offset(std::exchange(reader.sent, reader.sent + data.size()));
    send(key.second, order);
  }
  if (!is_whole() || reader.sent < size_) return;
  reader.has_end = true;
  input.clear_data();
  input.set_offset(size_);
  input.set_end(true);
  send(key.second, order);
}

std::optional<wire::InputTaken> JobInput::pass_on(const Send& send) {
  if (header_.writer == 0) return std::nullopt;
  std::optional<uint64_t> needed;  // from where on
  if (policy_.is_repeated || readers_.empty()) needed = 0;
  uint64_t slowest = most_taken_;
  for (auto& entry : readers_) {
    const Reader& reader = entry.second;
    if (reader.is_closed) continue;
    needed = std::min(needed.value_or(size_), reader.taken);
    if (!reader.has_begun) continue;
    if (!policy_.is_repeated) slowest = std::min(slowest, reader.taken);
    serve(entry, send);
  }
  if (needed.value_or(0) >= forgotten_ + freed_at_a_time) {
    forgotten_ = *needed;
    std::ignore = fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, data_start,
                            static_cast<off_t>(forgotten_));
  }
  const auto of_writer = [&](uint64_t offset) { return offset - std::min(offset, header_.start); };
  wire::InputTaken progress;
  progress.set_writer(header_.writer);
  progress.set_offset(of_writer(std::min(most_taken_, slowest + policy_.read_ahead)));
  progress.set_stored(of_writer(std::min(size_, slowest + policy_.read_ahead)));
  progress.set_is_full(size_ >= policy_.read_ahead);
  progress.set_closed(is_whole() || !needed);
  const std::string news = progress.SerializeAsString();
  if (std::exchange(last_news_, news) == news) return std::nullopt;
  return progress;
}

}  // namespace beo::controller
