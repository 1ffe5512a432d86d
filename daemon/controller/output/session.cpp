#include "daemon/controller/output/session.h"

#include <algorithm>

#include "lib/joblog/record.h"
#include "lib/joblog/tail.h"
#include "lib/wire/job_facts.h"

namespace beo::controller {
namespace {

constexpr size_t feed_bytes = 256 << 10;
// The record of a wide job is large and changes often, so a viewer this far behind gets only the
// latest.
constexpr size_t most_news_bytes = 2 << 20;
constexpr uint64_t most_lossless_lag = 4 << 20;
// Sent, but perhaps still in a socket, and needed again if the controller dies.
constexpr uint64_t in_transit_bytes = 2 << 20;
constexpr uint64_t recent_lines = 100;

// A node cannot put words into the mouth of another's rank.
void keep_to_own_ranks(wire::LogRecord& record, const wire::NodePlace& place) {
  for (wire::Chunk& chunk : *record.mutable_chunks()) {
    if (!place.ranks().empty() && std::ranges::find(place.ranks(), chunk.rank(),
                                                    &wire::RankPlace::rank) == place.ranks().end())
      chunk.set_rank(place.ranks(0).rank());
  }
}

}  // namespace

Session::Session(wire::Job job, const std::string& log_folder, JobInput::Send send)
    : job_(std::move(job)), log_(log_folder, job_.has_tasks()), send_(std::move(send)) {}

void Session::store_input(const std::string& path, JobInput::Policy policy) {
  input_.emplace(path, policy).update_readers(job_);
}

void Session::set_file_cursor(std::optional<uint64_t> offset) {
  if (!std::exchange(file_cursor_, offset) || offset) return;
  for (const auto& [client, viewer] : viewers_) feed(*client);
}

void Session::end_output(wire::Job ending) {
  ending_ = std::move(ending);
  for (const auto& [client, viewer] : viewers_) feed(*client);
}

// The last controller may have died between a task's record and the array's entry for it.
void Session::join(Session& array) {
  if (std::exchange(array_, &array) != nullptr) return;
  const auto last = log_.before(log_.end());
  if (last && last->record.has_array_offset() && last->record.array_offset() == array.log_.end())
    array.add_from_task(*this, last->record, true);
}

wire::StepId Session::ranks_step() const {
  wire::StepId id;
  id.set_job(job_.id());
  id.set_attempt(job_.attempt());
  return id;
}

void Session::update(const wire::Job& job) {
  const bool has_started = job_.state() == wire::QUEUED && wire::is_running(job);
  if (job.attempt() != job_.attempt()) unanswered_.clear();
  if (!wire::is_running(job)) unstored_.clear();
  job_ = job;
  if (Session& holder = input_holder(); holder.input_) {
    holder.input_->update_readers(job);
    holder.pass_input_on();
  }
  if (wire::has_ended(job)) {
    trim();
    array_ = nullptr;
    input_.reset();
  }
  for (auto& [client, viewer] : viewers_) {
    viewer.knows_job = false;
    if (has_started) {
      tell_of_job(*client, viewer);
      if (!input_) open_input(*client, viewer);
    }
    feed(*client);
  }
  acknowledge(false);
}

void Session::stamp(wire::Job& job) const {
  job.set_output_bytes(log_.printed_bytes());
  job.set_log_bytes(log_.disk_bytes());
  job.set_lost_output_bytes(log_.lost_bytes());
  if (input_) job.set_input_bytes(input_->read_bytes());
  if (array_ != nullptr) job.set_array_position(array_->log_.printed_bytes());
}

void Session::tell_of_job(const Client& client, Viewer& viewer) const {
  if (std::exchange(viewer.knows_job, true) || viewer.finished || wire::has_ended(job_)) return;
  wire::Reply reply;
  *reply.mutable_job() = job_;
  client.send(reply);
}

void Session::open_input(const Client& client, const Viewer& viewer) const {
  if (viewer.request.writer() == 0 || !(input_ || wire::is_running(job_))) return;
  wire::Reply reply;
  reply.set_input_open(true);
  client.send(reply);
}

void Session::node_linked(const std::string& node) {
  if (input_) input_->send_again(node);
  pass_input_on();
  std::erase_if(unstored_, [&](const Unstored& it) {  // its step sends these again
    return job_.placement().nodes(static_cast<int>(it.record.source())).node() == node;
  });
  if (job_.placement().nodes().empty() || job_.placement().nodes(0).node() != node) return;
  for (const auto& [client, viewer] : viewers_) open_input(*client, viewer);
}

void Session::add_output(const std::string& node, wire::FromStep& news) {
  const auto& places = job_.placement().nodes();
  const auto place = std::ranges::find(places, node, &wire::NodePlace::node);
  if (place == places.end() || news.id().role() != wire::RANKS) return;
  const int source = static_cast<int>(place - places.begin());
  wire::LogRecord& record =
      unstored_.emplace_back(Unstored{{}, news.output().lost_before()}).record;
  record.set_source(source);
  record.set_attempt(job_.attempt());
  record.set_sequence(news.output().sequence());
  record.mutable_chunks()->Swap(news.mutable_output()->mutable_chunks());
  keep_to_own_ranks(record, *place);
  for (const auto& chunk : record.chunks())
    last_outputs_[chunk.rank()] = Clock::now() - Millis(news.now_ms() - chunk.time_ms());
  const int64_t to_unix_time = unix_millis() - news.now_ms();
  for (auto& chunk : *record.mutable_chunks()) chunk.set_time_ms(chunk.time_ms() + to_unix_time);
  unanswered_.try_emplace(source, 0);
}

void Session::store_output(const std::function<bool(uint64_t)>& has_room) {
  if (unstored_.empty()) return;
  for (; !unstored_.empty(); unstored_.pop_front()) {
    const wire::LogRecord& record = unstored_.front().record;
    if (log_.is_new(record.source(), record.sequence(), record.attempt()) &&
        !store(unstored_.front(), has_room(output_bytes(record))))
      break;
    uint64_t& answer = unanswered_[static_cast<int>(record.source())];
    answer = std::max(answer, record.sequence());
  }
  trim();
  acknowledge(false);
}

// False if it must wait for room.
bool Session::store(Unstored& output, bool has_room) {
  wire::LogRecord& record = output.record;
  const uint64_t lost = std::exchange(output.lost_before, 0);
  log_.skip(lost);
  if (array_ != nullptr) {
    array_->log_.skip(lost);
    record.set_array_offset(array_->log_.end());
  }
  const bool is_logged = has_room && log_.append(record, limit_);
  if (!is_logged && !job_.is_final() && !can_do_without_log()) return false;
  pass_on(record, is_logged);
  if (array_ != nullptr) array_->add_from_task(*this, record, is_logged);
  return true;
}

// A pipe gets every byte anyway. A shell or an exec is how one makes room.
bool Session::can_do_without_log() const {
  if (array_ != nullptr) return array_->can_do_without_log();
  return !file_cursor_ && std::ranges::any_of(viewers_, [&](const auto& entry) {
    const wire::Watch& watch = entry.second.request;
    return watch.follow() && !watch.no_output() &&
           (watch.lossless() || job_.interactive() || job_.is_exec());
  });
}

// `record` is the task's last.
void Session::add_from_task(const Session& task, const wire::LogRecord& record, bool is_logged) {
  wire::LogRecord entry = task.log_.entry_for_last(wire::task_index(task.job_.id()), record);
  pass_on(entry, is_logged && log_.append(entry, limit_), &record);
  trim();
}

void Session::pass_on(wire::LogRecord& record, bool is_logged, const wire::LogRecord* of_task) {
  if (!is_logged) {
    log_.count_as_lost(record);
    show_unlogged(of_task != nullptr ? seen_from_array(record, *of_task) : record);
  }
  for (auto& [client, viewer] : viewers_) send_backlog(*client, viewer, feed_bytes);
}

bool Session::is_lossless() const {
  return file_cursor_ || awaits_room() || (array_ != nullptr && array_->is_lossless()) ||
         std::ranges::any_of(viewers_,
                             [](const auto& entry) { return entry.second.request.lossless(); });
}

// The disk is full, but those who are watching can still be shown the output.
void Session::show_unlogged(const wire::LogRecord& record) {
  wire::Reply reply;
  if (!std::exchange(told_of_full_disk_, true)) {
    reply.set_notice("the head's disk is full: the job runs on, but its log is missing output");
    for (const auto& [client, viewer] : viewers_) client->send(reply);
  }
  reply.mutable_log()->set_records(encode_record(record));
  reply.mutable_log()->set_next_offset(log_.end());
  for (auto& [client, viewer] : viewers_) {
    if (viewer.request.no_output() || !viewer.request.follow()) continue;
    send_backlog(*client, viewer, viewer.request.lossless() ? SIZE_MAX : feed_bytes);
    if (viewer.request.lossless() || client->channel->backlog() < feed_bytes) client->send(reply);
  }
}

// One that is to get every byte, and is not connected.
bool Session::lacks_a_reader() const {
  return awaited_until_ || (file_cursor_ && !has_copier()) ||
         (array_ != nullptr && array_->lacks_a_reader());
}

bool Session::holds_back() const {
  // A stalled reader must not keep a job from being killed.
  if (job_.state() == wire::STOPPING) return false;
  if (array_ != nullptr && array_->holds_back()) return true;
  if (lacks_a_reader() &&
      (job_.has_tasks() ? log_.bytes_after(file_cursor_.value_or(0)) : log_.disk_bytes()) > limit_)
    return true;
  return std::ranges::any_of(viewers_, [&](const auto& entry) {
    const auto& [client, viewer] = entry;
    return viewer.request.lossless() &&
           log_.bytes_after(viewer.cursor) + client->channel->backlog() > most_lossless_lag;
  });
}

// While it holds back, an empty answer tells the steps that the controller is alive.
void Session::acknowledge(bool also_when_holding) {
  if (unanswered_.empty()) return;
  const bool holding = holds_back() || awaits_room();
  if (holding && !also_when_holding) return;
  wire::ToStep order;
  *order.mutable_id() = ranks_step();
  order.mutable_stored()->set_lossless(is_lossless());
  for (const auto& [index, sequence] : unanswered_) {
    order.mutable_stored()->set_sequence(holding ? 0 : sequence);
    send_(job_.placement().nodes(index).node(), order);
  }
  if (!holding) unanswered_.clear();
}

uint64_t Session::unread_bytes() const {
  if (awaited_until_) return log_.bytes_after(0) + in_transit_bytes;
  uint64_t most = file_cursor_ ? log_.bytes_after(*file_cursor_) + in_transit_bytes : 0;
  for (const auto& [client, viewer] : viewers_) {
    if (viewer.request.lossless())
      most = std::max(most, log_.bytes_after(viewer.cursor) + in_transit_bytes);
  }
  return most;
}

void Session::trim() {
  if (log_.disk_bytes() <= limit_) return;
  if (array_ != nullptr) kept_for_array_ = array_->unread_bytes();
  log_.trim(limit_, log_.end() - std::min(log_.end(), std::max(unread_bytes(), kept_for_array_)));
}

void Session::tick(Time now) {
  if (awaited_until_ && now >= *awaited_until_) awaited_until_.reset();
  if (std::exchange(dropped_input_, false)) {
    for (const auto& [client, viewer] : viewers_) open_input(*client, viewer);
  }
  trim();
  acknowledge(true);
}

void Session::watch(Client& client, const wire::Watch& request, wire::Watching start) {
  Viewer& viewer = viewers_[&client] = {request, std::min(start.offset(), log_.end())};
  client.watched_job = job_.id();
  wire::Reply reply;
  wire::Watching& watching = *reply.mutable_watching() = std::move(start);
  if (!request.follow()) viewer.stop_at = log_.end();
  *watching.mutable_job() = job_;
  watching.set_offset(viewer.cursor);
  client.send(reply);
  open_input(client, viewer);
  feed(client);
}

void Session::leave(Client& client) {
  viewers_.erase(&client);
  if (wire::has_ended(job_)) {
    for (const auto& [other, viewer] : viewers_) feed(*other);
  }
  acknowledge(false);
}

void Session::send_backlog(Client& client, Viewer& viewer, size_t most_bytes) {
  if (viewer.request.no_output()) viewer.cursor = log_.end();
  while (viewer.cursor < std::min(log_.end(), viewer.stop_at) &&
         client.channel->backlog() < most_bytes) {
    JobLog::Piece piece = log_.read(viewer.cursor);
    wire::Reply reply;
    reply.mutable_log()->set_records(std::move(piece.records));
    reply.mutable_log()->set_is_damaged(piece.is_damaged);
    reply.mutable_log()->set_next_offset(viewer.cursor = piece.next_offset);
    client.send(reply);
    // Of tasks whose logs are gone. The rest waits until this has left, or nothing else would run.
    if (reply.log().records().empty()) return;
  }
}

void Session::feed(Client& client) {
  Viewer& viewer = viewers_.at(&client);
  if (viewer.finished) return;
  if (client.channel->backlog() < most_news_bytes) tell_of_job(client, viewer);
  send_backlog(client, viewer, feed_bytes);
  const bool is_over = viewer.request.copies() ? has_ended_output() || wire::has_ended(job_)
                                               : wire::has_ended(job_) && !is_being_copied();
  if (viewer.cursor >= viewer.stop_at || (is_over && viewer.cursor >= log_.end())) {
    viewer.finished = true;
    wire::Reply reply;
    *reply.mutable_end() = ending_ && !wire::has_ended(job_) ? *ending_ : job_;
    if (viewer.request.copies()) reply.mutable_end()->set_output_bytes(log_.printed_bytes());
    client.send(reply);
  }
  acknowledge(false);
}

void Session::skip_ahead(Client& client) {
  Viewer& viewer = viewers_.at(&client);
  if (viewer.request.lossless() || log_.bytes_after(viewer.cursor) < feed_bytes) return;
  TailSearch recent(log_, recent_lines, {});
  recent.go_back(log_, feed_bytes);
  viewer.cursor = std::max(viewer.cursor, recent.offset());
}

bool Session::is_being_copied() const {
  return job_.state() != wire::CANCELLED && !job_.is_final() && has_copier();
}

bool Session::has_copier() const {
  return std::ranges::any_of(viewers_,
                             [](const auto& entry) { return entry.second.request.copies(); });
}

bool Session::has_feeder() const {
  return std::ranges::any_of(viewers_, [](const auto& entry) {
    return entry.second.request.no_output() && entry.second.request.writer() != 0;
  });
}

bool Session::has_owner() const {
  return std::ranges::any_of(viewers_,
                             [](const auto& entry) { return entry.second.request.owner(); });
}

}  // namespace beo::controller
