#include "lib/joblog/job_log.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <system_error>
#include <thread>
#include <utility>

#include "lib/base/error.h"
#include "lib/base/os/files.h"
#include "lib/base/text.h"
#include "lib/joblog/record.h"

namespace beo {
namespace {

constexpr int most_evictions = 4;
std::atomic<int> evictions = 0;

void evict(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  sync_file_range(file.get(), 0, 0, SYNC_FILE_RANGE_WRITE_AND_WAIT);
  posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED);
  --evictions;
}

// Writes the file to disk and drops it from memory, in the background. If the disk is behind with
// others, it is left to the kernel.
void evict_soon(std::string path) {
  if (evictions >= most_evictions) return;
  ++evictions;
  try {
    std::thread(evict, std::move(path)).detach();
  } catch (const std::system_error&) {
    --evictions;
  }
}

constexpr std::string_view header = "BEOLOG1\n";
constexpr std::string_view suffix = ".out";
constexpr uint64_t piece_bytes = 256 << 10;
constexpr uint64_t largest_segment = 8 << 20;
constexpr uint32_t most_sources = 1 << 20;  // any more is damage

// Opening a log reads its last segment, so that is never large.
uint64_t segment_bytes(uint64_t limit) {
  return std::clamp<uint64_t>(limit / 8, 4096, largest_segment);
}

std::string segment_path(const std::string& folder, uint64_t start) {
  return fmt::format("{}/{:016}{}", folder, start, suffix);
}

// `place` counts from the end of the header.
std::string read_segment(const Fd& file, uint64_t place, uint64_t count) {
  std::string bytes(count, '\0');
  const auto at = static_cast<off_t>(header.size() + place);
  bytes.resize(std::max<ssize_t>(0, pread(file.get(), bytes.data(), count, at)));
  return bytes;
}

}  // namespace

JobLog::JobLog(std::string folder, bool is_array)
    : folder_(std::move(folder)), is_array_(is_array) {
  for (const std::string& name : list_folder(folder_)) {
    const auto start = parse_integer(name.substr(0, name.find('.')));
    struct stat file{};
    if (!start || !name.ends_with(suffix) || stat(path_of(*start).c_str(), &file) != 0) continue;
    segments_[*start] = std::max<uint64_t>(file.st_size, header.size()) - header.size();
  }
  while (!segments_.empty() && !recover_last_segment()) segments_.erase(std::prev(segments_.end()));
  // A segment that was torn ends where writing went on in the next.
  uint64_t next_start = end_;
  std::for_each(segments_.rbegin(), segments_.rend(), [&](auto& segment) {
    auto& [start, size] = segment;
    size = std::min(size, std::exchange(next_start, start) - start);
    disk_bytes_ += size;
  });
}

uint64_t JobLog::bytes_in(const std::string& folder) {
  uint64_t bytes = 0;
  for (const std::string& name : list_folder(folder))
    bytes += std::max<uint64_t>(file_bytes(fmt::format("{}/{}", folder, name)), header.size()) -
             header.size();
  return bytes;
}

std::string JobLog::path_of(uint64_t start) const { return segment_path(folder_, start); }

bool JobLog::recover_last_segment() {
  auto& [start, size] = *segments_.rbegin();
  const std::string content = try_read_file(path_of(start)).value_or("");
  if (content.size() < header.size()) return false;
  std::string_view rest = std::string_view(content).substr(header.size());
  // With a sound record behind it, another header is damage.
  if (std::string_view first = rest; !content.starts_with(header) &&
                                     content.starts_with(header.substr(0, 6)) &&
                                     !take_record(first))
    throw Error(path_of(start) + " was written by a newer beoctl", "upgrade beoctl");
  for (std::string_view after = rest; rest.size() >= record_overhead; rest = after) {
    const auto record = take_record(after);
    if (!record) {
      const bool has_length = is_framed(rest) && record_size(rest) > record_overhead;
      after.remove_prefix(has_length ? record_size(rest) : next_record(rest));
      const bool is_torn = after.empty() && record_size(rest) != rest.size() &&
                           record_size(rest.substr(rest.size() - 4)) != rest.size();
      if (is_torn) break;
      continue;
    }
    if (record->source() > most_sources) break;
    if (!record->earlier_sequences().empty()) {
      attempt_ = record->attempt();
      sequences_.assign(record->earlier_sequences().begin(), record->earlier_sequences().end());
    }
    last_offset_ = start + content.size() - header.size() - rest.size();
    position_ = record->position();
    lost_ = record->lost_bytes();
    advance(*record);
  }
  size = content.size() - header.size() - rest.size();
  if (size != 0) end_ = start + size;
  return size != 0;
}

void JobLog::advance(const wire::LogRecord& record) {
  if (std::exchange(attempt_, record.attempt()) != record.attempt()) sequences_.clear();
  if (record.source() >= sequences_.size()) sequences_.resize(record.source() + 1);
  sequences_[record.source()] = record.sequence();
  position_ += output_bytes(record);
}

bool JobLog::is_new(uint32_t source, uint64_t sequence, uint32_t attempt) const {
  return attempt != attempt_ || source >= sequences_.size() || sequence > sequences_[source];
}

bool JobLog::start_segment() {
  mkdir(folder_.c_str(), 0700);
  writer_.reset(open(path_of(end_).c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  return writer_ && write_all(writer_.get(), header);
}

// After a failure or a restart, writing goes on in a new segment, past any torn record.
bool JobLog::append(wire::LogRecord& record, uint64_t limit) {
  record.set_position(position_);
  record.set_lost_bytes(lost_);
  const bool fresh = !writer_ || segments_.rbegin()->second >= segment_bytes(limit);
  if (fresh && record.attempt() == attempt_)
    record.mutable_earlier_sequences()->Assign(sequences_.begin(), sequences_.end());
  add_block_checksums(record);
  const std::string bytes = encode_record(record);
  if ((fresh && !start_segment()) || !write_all(writer_.get(), bytes)) {
    writer_.reset();
    if (fresh) {
      unlink(path_of(end_).c_str());
    } else {
      const auto [start, size] = *segments_.rbegin();
      std::ignore = truncate(path_of(start).c_str(), static_cast<off_t>(header.size() + size));
    }
    return false;
  }
  if (fresh) {
    evict_older_segment();
    segments_[end_] = 0;
  }
  segments_.rbegin()->second += bytes.size();
  last_offset_ = std::exchange(end_, end_ + bytes.size());
  disk_bytes_ += bytes.size();
  advance(record);
  return true;
}

// A long log would push the users' files out of the head's memory, and the head serves the share.
// Viewers that keep up read no further back than the segment before.
void JobLog::evict_older_segment() const {
  if (segments_.size() < 2) return;
  const auto [start, size] = *std::next(segments_.rbegin());
  if (size >= largest_segment) evict_soon(path_of(start));
}

void JobLog::count_as_lost(wire::LogRecord& record) {
  record.set_position(position_);
  lost_ += output_bytes(record);
  advance(record);
}

void JobLog::skip(uint64_t bytes) {
  position_ += bytes;
  lost_ += bytes;
}

// A quarter of the limit keeps the start. The last two segments stay, as the last may be tiny.
void JobLog::trim(uint64_t limit, uint64_t keep) {
  while (disk_bytes_ > limit) {
    const auto victim = segments_.lower_bound(limit / 4);
    const auto from_end = std::distance(victim, segments_.end());
    if (from_end <= 2 || victim->first + victim->second > keep) return;
    unlink(path_of(victim->first).c_str());
    if (victim->first == reader_start_) reader_.reset();
    disk_bytes_ -= victim->second;
    segments_.erase(victim);
  }
}

std::string JobLog::read_at(uint64_t start, uint64_t offset, uint64_t count) const {
  if (!reader_ || reader_start_ != start) {
    reader_.reset(open(path_of(start).c_str(), O_RDONLY | O_CLOEXEC));
    reader_start_ = start;
  }
  return read_segment(reader_, offset - start, count);
}

wire::LogRecord JobLog::entry_for_last(uint32_t index, const wire::LogRecord& last) const {
  wire::LogRecord entry;
  wire::TaskOutput& place = *entry.mutable_task();
  place.set_index(index);
  place.set_segment(segments_.empty() ? 0 : segments_.rbegin()->first);
  place.set_offset(last_offset_);
  place.set_output_bytes(output_bytes(last));
  return entry;
}

// Nothing if the task's log no longer has it; the next record's position shows the gap.
std::vector<wire::LogRecord> JobLog::fetch(const wire::LogRecord& entry, uint64_t offset,
                                           bool& is_damaged) const {
  if (!entry.has_task()) return {entry};
  const wire::TaskOutput& task = entry.task();
  const std::string path =
      segment_path(fmt::format("{}.{}", folder_, task.index()), task.segment());
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return {};
  const std::string length = read_segment(file, task.offset() - task.segment(), 4);
  const bool is_plausible = length.size() == 4 && record_size(length) <= 2 * largest_segment;
  const std::string bytes =
      read_segment(file, task.offset() - task.segment(), is_plausible ? record_size(length) : 0);
  std::string_view rest = bytes;
  std::vector<wire::LogRecord> found;
  if (auto whole = take_record(rest); whole && whole->array_offset() == offset) {
    found.push_back(std::move(*whole));
    found[0].set_position(entry.position());
  } else {
    is_damaged = true;
    if (!whole) found = salvage(bytes, entry.position());
  }
  for (wire::LogRecord& record : found) {
    const uint64_t position = record.position();
    (record = seen_from_array(entry, std::move(record))).set_position(position);
  }
  return found;
}

JobLog::Piece JobLog::read(uint64_t offset) const {
  Piece stored = read_stored(offset);
  if (!is_array_) return stored;
  Piece view{{}, stored.next_offset - stored.records.size(), stored.is_damaged};
  for (std::string_view rest = stored.records;
       !rest.empty() && view.records.size() < piece_bytes;) {
    const std::string_view bytes = rest.substr(0, record_size(rest));
    rest.remove_prefix(bytes.size());
    const uint64_t at = std::exchange(view.next_offset, view.next_offset + bytes.size());
    std::string_view unread = bytes;
    const auto entry = take_record(unread);
    if (!entry) {
      view.is_damaged = true;
      continue;
    }
    for (const wire::LogRecord& record : fetch(*entry, at, view.is_damaged))
      view.records += encode_record(record);
  }
  return view;
}

std::optional<JobLog::Earlier> JobLog::before(uint64_t offset) const {
  auto earlier = stored_before(offset);
  if (!earlier || !earlier->record.has_task()) return earlier;
  bool is_damaged = false;
  for (const wire::LogRecord& run :
       fetch(std::exchange(earlier->record, {}), earlier->offset, is_damaged))
    earlier->record.MergeFrom(run);
  return earlier;
}

uint64_t JobLog::bytes_after(uint64_t offset) const {
  if (!is_array_ || offset >= end_) return end_ - std::min(end_, offset);
  const auto earlier = stored_before(offset);
  const uint64_t read = earlier ? earlier->record.position() + output_bytes(earlier->record) : 0;
  return end_ - offset + position_ - read;
}

JobLog::Piece JobLog::read_stored(uint64_t offset) const {
  auto segment = segments_.upper_bound(offset);
  if (segment != segments_.begin()) --segment;
  for (; segment != segments_.end(); ++segment) {
    const auto [start, size] = *segment;
    offset = std::max(offset, start);
    if (offset >= start + size) continue;
    const uint64_t left = start + size - offset;
    // A large record goes alone, or the start of the next would be read in vain.
    const std::string length = read_at(start, offset, 4);
    const uint64_t first = length.size() == 4 ? record_size(length) : 0;
    std::string bytes =
        read_at(start, offset, std::min(left, first > piece_bytes / 4 ? first : piece_bytes));
    size_t whole = 0;
    for (std::string_view rest = bytes; is_framed(rest);
         rest = std::string_view(bytes).substr(whole))
      whole += record_size(rest);
    if (whole == 0) {  // a length is damaged, so the record ends where the next begins
      bytes = read_at(start, offset, left);
      whole = next_record(bytes);
      if (whole < record_overhead) return {{}, offset + (whole == 0 ? left : whole), true};
      bytes.resize(whole);
      reframe(bytes);
    }
    bytes.resize(whole);
    return {std::move(bytes), offset + whole};
  }
  return {{}, end_};
}

std::optional<JobLog::Earlier> JobLog::stored_before(uint64_t offset) const {
  for (auto segment = std::make_reverse_iterator(segments_.lower_bound(offset));
       segment != segments_.rend(); ++segment) {
    const auto [start, size] = *segment;
    const uint64_t end = std::min(offset, start + size);
    if (end - start < record_overhead) continue;
    const std::string trailer = read_at(start, end - 4, 4);
    if (trailer.size() < 4 || record_size(trailer) > end - start) continue;
    const uint64_t first = end - record_size(trailer);
    const std::string bytes = read_at(start, first, end - first);
    std::string_view rest = bytes;
    if (auto record = take_record(rest)) return Earlier{std::move(*record), first};
    if (!is_framed(bytes)) continue;
    Earlier damaged{{}, first};
    for (const wire::LogRecord& run : salvage(bytes, 0)) damaged.record.MergeFrom(run);
    return damaged;
  }
  return std::nullopt;
}

}  // namespace beo
