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
constexpr uint64_t most_owed_lag = 4 << 20;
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

Session::Session(wire::Job job, const std::string& log_folder, SendToStep send)
    : job_(std::move(job)), log_(log_folder), send_(std::move(send)) {
  if (job_.is_exec() && !wire::has_ended(job_)) fan_.emplace(log_folder + ".input");
}

wire::StepId Session::ranks_step() const {
  wire::StepId id;
  id.set_job(job_.id());
  id.set_attempt(job_.attempt());
  return id;
}

void Session::update(const wire::Job& job) {
  const bool has_started = job_.state() == wire::QUEUED && job.state() == wire::RUNNING;
  if (job.attempt() != job_.attempt()) unanswered_.clear();
  if (wire::has_ended(job)) array_ = nullptr;
  job_ = job;
  pass_input_on();
  if (fan_ && wire::has_ended(job)) {
    fan_->discard();
    fan_.reset();
  }
  for (auto& [client, viewer] : viewers_) {
    viewer.knows_job = false;
    if (has_started) {
      tell_of_job(*client, viewer);
      open_input(*client, viewer);
    }
    feed(*client);
  }
  acknowledge(false);
}

void Session::tell_of_job(const Client& client, Viewer& viewer) const {
  if (std::exchange(viewer.knows_job, true) || viewer.finished || wire::has_ended(job_)) return;
  wire::Reply reply;
  *reply.mutable_job() = job_;
  client.send(reply);
}

void Session::open_input(const Client& client, const Viewer& viewer) const {
  if (viewer.request.writer() == 0 || job_.state() != wire::RUNNING) return;
  wire::Reply reply;
  reply.set_input_open(true);
  client.send(reply);
}

void Session::node_linked(const std::string& node) {
  if (fan_) {
    fan_->send_again(node);
    return pass_input_on();
  }
  if (job_.placement().nodes().empty() || job_.placement().nodes(0).node() != node) return;
  for (const auto& [client, viewer] : viewers_) open_input(*client, viewer);
}

void Session::add_output(const std::string& node, wire::FromStep& news, bool has_room) {
  const auto& places = job_.placement().nodes();
  const auto place = std::ranges::find(places, node, &wire::NodePlace::node);
  if (place == places.end() || news.id().role() != wire::RANKS) return;
  const int source = static_cast<int>(place - places.begin());
  const wire::Output& output = news.output();
  if (log_.is_new(source, output.sequence(), job_.attempt())) {
    wire::LogRecord record;
    record.set_source(source);
    record.set_attempt(job_.attempt());
    record.set_sequence(output.sequence());
    record.mutable_chunks()->Swap(news.mutable_output()->mutable_chunks());
    keep_to_own_ranks(record, *place);
    for (const auto& chunk : record.chunks())
      last_outputs_[chunk.rank()] = Clock::now() - Millis(news.now_ms() - chunk.time_ms());
    const int64_t to_unix_time = unix_millis() - news.now_ms();
    for (auto& chunk : *record.mutable_chunks()) chunk.set_time_ms(chunk.time_ms() + to_unix_time);
    log_.skip(output.lost_before());
    store(record, has_room);
    if (array_ != nullptr) {
      wire::LogRecord copy;
      copy.mutable_chunks()->Swap(record.mutable_chunks());
      for (auto& chunk : *copy.mutable_chunks()) chunk.set_rank(wire::task_index(job_.id()));
      array_->log_.skip(output.lost_before());
      array_->store(copy, has_room);
    }
  }
  unanswered_[source] = std::max(unanswered_[source], output.sequence());
  acknowledge(false);
}

void Session::store(wire::LogRecord& record, bool has_room) {
  if (!has_room) log_.count_as_lost(record);
  if (!has_room || !log_.append(record, limit_)) show_unlogged(record);
  for (auto& [client, viewer] : viewers_) send_backlog(*client, viewer, feed_bytes);
  trim();
}

bool Session::is_owed() const {
  return (array_ != nullptr && array_->is_owed()) ||
         std::ranges::any_of(viewers_,
                             [](const auto& entry) { return entry.second.request.owed(); });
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
    send_backlog(*client, viewer, viewer.request.owed() ? SIZE_MAX : feed_bytes);
    if (viewer.request.owed() || client->channel->backlog() < feed_bytes) client->send(reply);
  }
}

bool Session::holds_back() const {
  if (job_.ending()) return false;  // a stalled reader must not keep a job from being killed
  if (array_ != nullptr && array_->holds_back()) return true;
  if (awaited_until_ && log_.disk_bytes() > limit_) return true;
  return std::ranges::any_of(viewers_, [&](const auto& entry) {
    const auto& [client, viewer] = entry;
    return viewer.request.owed() &&
           log_.end() - viewer.cursor + client->channel->backlog() > most_owed_lag;
  });
}

// While it holds back, an empty answer tells the steps that the controller is alive.
void Session::acknowledge(bool also_when_holding) {
  const bool holding = holds_back();
  if (unanswered_.empty() || (holding && !also_when_holding)) return;
  wire::ToStep order;
  *order.mutable_id() = ranks_step();
  order.mutable_stored()->set_owed(is_owed());
  for (const auto& [index, sequence] : unanswered_) {
    order.mutable_stored()->set_sequence(holding ? 0 : sequence);
    send_(job_.placement().nodes(index).node(), order);
  }
  if (!holding) unanswered_.clear();
}

void Session::trim() {
  uint64_t keep = awaited_until_ ? 0 : UINT64_MAX;
  for (const auto& [client, viewer] : viewers_) {
    if (viewer.request.owed())
      keep = std::min(keep, viewer.cursor - std::min(viewer.cursor, in_transit_bytes));
  }
  log_.trim(limit_, keep);
}

void Session::tick(Time now) {
  if (awaited_until_ && now >= *awaited_until_) awaited_until_.reset();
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
    const auto piece = log_.read(viewer.cursor);
    wire::LogPiece rest;
    rest.set_next_offset(viewer.cursor = piece.next_offset);
    const std::string start =
        rest.SerializeAsString() +
        wire::field_start(wire::LogPiece::kRecordsFieldNumber, piece.records.size());
    client.channel->send_parts(
        {wire::field_start(wire::Reply::kLogFieldNumber, start.size() + piece.records.size()),
         start, piece.records});
  }
}

void Session::feed(Client& client) {
  Viewer& viewer = viewers_.at(&client);
  if (viewer.finished) return;
  if (client.channel->backlog() < most_news_bytes) tell_of_job(client, viewer);
  send_backlog(client, viewer, feed_bytes);
  if (viewer.cursor >= viewer.stop_at || (wire::has_ended(job_) && viewer.cursor >= log_.end() &&
                                          (viewer.request.copies() || !is_being_copied()))) {
    viewer.finished = true;
    wire::Reply reply;
    *reply.mutable_end() = job_;
    client.send(reply);
  }
  acknowledge(false);
}

void Session::skip_ahead(Client& client) {
  Viewer& viewer = viewers_.at(&client);
  if (viewer.request.owed() || log_.end() - viewer.cursor < feed_bytes) return;
  TailSearch recent(log_, recent_lines, {});
  recent.go_back(log_, feed_bytes);
  viewer.cursor = std::max(viewer.cursor, recent.offset());
}

void Session::send_input(Client& client, wire::ToStep order) {
  const uint64_t writer = viewers_.at(&client).request.writer();
  if (writer == 0 || job_.state() != wire::RUNNING) return;
  if (order.has_input()) order.mutable_input()->set_writer(writer);
  *order.mutable_id() = ranks_step();
  for (const auto& place : job_.placement().nodes()) {
    send_(place.node(), order);
    if (order.has_input()) break;  // rank 0 is on the first
  }
}

bool Session::spread(Client& client, wire::Input input) {
  input.set_writer(viewers_.at(&client).request.writer());
  if (!fan_ || input.writer() == 0) return true;
  const bool has_left =
      fan_->writer() == 0 || std::ranges::none_of(viewers_, [&](const auto& entry) {
        return entry.second.request.writer() == fan_->writer();
      });
  if (!fan_->add(input, has_left)) return false;
  pass_input_on();
  return true;
}

void Session::pass_input_on() {
  if (!fan_) return;
  wire::ToStep order;
  *order.mutable_id() = ranks_step();
  const auto progress = fan_->pass_on(job_, [&](const std::string& node, wire::Input input) {
    *order.mutable_input() = std::move(input);
    send_(node, order);
  });
  if (progress) tell_writer(*progress);
}

void Session::input_taken(const std::string& node, const wire::InputTaken& taken) {
  if (!fan_) {
    if (wire::node_of_rank(job_.placement(), 0) == node) tell_writer(taken);
    return;
  }
  fan_->taken(node, taken);
  pass_input_on();
}

void Session::tell_writer(const wire::InputTaken& taken) {
  wire::Reply reply;
  *reply.mutable_input_taken() = taken;
  for (const auto& [client, viewer] : viewers_) {
    if (viewer.request.writer() == taken.writer()) client->send(reply);
  }
}

bool Session::is_being_copied() const {
  return job_.state() != wire::CANCELLED && std::ranges::any_of(viewers_, [](const auto& entry) {
           return entry.second.request.copies();
         });
}

bool Session::has_owner() const {
  return std::ranges::any_of(viewers_,
                             [](const auto& entry) { return entry.second.request.owner(); });
}

}  // namespace beo::controller
