#include "daemon/controller/output/input_fan.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

namespace beo::controller {
namespace {

constexpr off_t data_start = 4096;
constexpr uint64_t piece_bytes = 64 << 10;
constexpr uint64_t most_in_transit = 512 << 10;
// How far the fastest node may lead the slowest, and how much is freed at a time.
constexpr uint64_t most_lead = 16 << 20;

bool write_at(const Fd& file, const void* data, size_t size, off_t offset) {
  return std::cmp_equal(pwrite(file.get(), data, size, offset), size);
}

}  // namespace

InputFan::InputFan(std::string path)
    : path_(std::move(path)), file_(open(path_.c_str(), O_RDWR | O_CLOEXEC)) {
  Header stored;
  if (!file_ || pread(file_.get(), &stored, sizeof stored, 0) != sizeof stored) return;
  header_ = stored;
  size_ = std::max<off_t>(0, lseek(file_.get(), 0, SEEK_END) - data_start);
}

bool InputFan::add(const wire::Input& input, bool has_left) {
  if (header_.writer != input.writer()) {
    if (!has_left || input.offset() != 0 || header_.has_ended != 0) return true;
    header_ = {input.writer(), size_};
  }
  const uint64_t offset = header_.start + input.offset();
  if (offset < size_ || input.offset() == 0) told_.reset();  // it may have missed the news
  if (header_.has_ended != 0 || offset > size_) return true;
  if (!file_) file_.reset(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  const std::string& data = input.data();
  if (!write_at(file_, data.data(), data.size(), data_start + offset)) return false;
  size_ = std::max(size_, offset + data.size());
  header_.has_ended = input.end() ? 1 : 0;
  const Header header = header_;
  return write_at(file_, &header, sizeof header, 0);
}

void InputFan::taken(const std::string& node, const wire::InputTaken& progress) {
  Reader& reader = readers_[node];
  reader.taken = std::max(reader.taken, progress.offset());
  reader.sent = std::max(reader.sent, reader.taken);
  reader.is_closed = progress.closed();
}

void InputFan::send_again(const std::string& node) {
  Reader& reader = readers_[node];
  reader.sent = reader.taken;
  reader.has_end = false;
}

void InputFan::serve(const std::string& node, Reader& reader, const Send& send) const {
  wire::Input input;
  input.set_writer(1);
  while (reader.sent < size_ && reader.sent - reader.taken < most_in_transit) {
    std::string& data = *input.mutable_data();
    data.resize(std::min(piece_bytes, size_ - reader.sent));
    const ssize_t count = pread(file_.get(), data.data(), data.size(), data_start + reader.sent);
    if (std::cmp_not_equal(count, data.size())) return;
    input.set_offset(std::exchange(reader.sent, reader.sent + data.size()));
    send(node, input);
  }
  if (header_.has_ended == 0 || reader.sent < size_ || std::exchange(reader.has_end, true)) return;
  input.clear_data();
  input.set_offset(size_);
  input.set_end(true);
  send(node, input);
}

std::optional<wire::InputTaken> InputFan::pass_on(const wire::Job& job, const Send& send) {
  if (header_.writer == 0) return std::nullopt;
  enum class Stage { waiting, running, over };
  std::vector<Stage> stages(job.placement().nodes_size());
  for (const uint32_t rank : job.begun()) stages[rank] = Stage::running;
  for (const wire::RankExit& exit : job.exits()) stages[exit.rank()] = Stage::over;
  for (const wire::Miss& miss : job.misses()) stages[miss.rank()] = Stage::over;

  uint64_t fastest = 0;
  uint64_t slowest = size_;
  std::optional<uint64_t> needed;
  for (size_t rank = 0; rank < stages.size(); ++rank) {
    const std::string& node = job.placement().nodes(rank).node();
    Reader& reader = readers_[node];
    fastest = std::max(fastest, reader.taken);
    if (stages[rank] == Stage::over || reader.is_closed) continue;
    needed = std::min(needed.value_or(size_), reader.taken);
    if (stages[rank] == Stage::waiting) continue;
    slowest = std::min(slowest, reader.taken);
    serve(node, reader, send);
  }
  forget_before(needed.value_or(size_));

  // As with a job, the caller's input is consumed only once some node has read it.
  const std::pair news(std::min(fastest, slowest + most_lead), !needed.has_value());
  if (std::exchange(told_, news) == news) return std::nullopt;
  wire::InputTaken progress;
  progress.set_writer(header_.writer);
  progress.set_offset(news.first - std::min(news.first, header_.start));
  progress.set_closed(news.second);
  return progress;
}

void InputFan::forget_before(uint64_t offset) {
  if (offset < forgotten_ + most_lead) return;
  forgotten_ = offset;
  std::ignore =
      fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, data_start, offset);
}

void InputFan::discard() { unlink(path_.c_str()); }

}  // namespace beo::controller
