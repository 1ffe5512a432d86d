#include "tests/unit/controller/simulated_client.h"

#include <gtest/gtest.h>

#include "lib/joblog/record.h"

namespace beo::controller {
namespace {

class QueueChannel final : public net::Channel {
 public:
  explicit QueueChannel(std::deque<wire::Reply>& replies) : replies_(replies) {}

  void start(Handlers /*handlers*/) override {}
  void send(const wire::Message& message) override {
    replies_.push_back(static_cast<const wire::Reply&>(message));
  }
  [[nodiscard]] size_t backlog() const override { return 0; }

 private:
  std::deque<wire::Reply>& replies_;
};

void add_lines(std::vector<std::string>& lines, std::string_view records) {
  while (const auto record = take_record(records)) {
    for (const wire::Chunk& chunk : record->chunks()) lines.push_back(chunk.data());
  }
}

}  // namespace

std::vector<std::string> lines_in(const JobLog& log) {
  std::vector<std::string> lines;
  for (uint64_t offset = 0; offset < log.end();) {
    const JobLog::Piece piece = log.read(offset);
    add_lines(lines, piece.records);
    offset = piece.next_offset;
  }
  return lines;
}

void SimulatedClient::become_writer(const wire::OutputCursor& cursor) {
  is_writer_ = true;
  is_finished_ = false;
  cursor_ = cursor;
  lines.resize(cursor.file_bytes());
}

void SimulatedClient::disconnect(Sessions* sessions) {
  if (client_ && sessions != nullptr) sessions->leave(*client_);
  client_.reset();
  replies_.clear();
  is_finished_ = is_writer_;  // only a controller starts another
}

void SimulatedClient::send_input(Sessions& sessions) {
  constexpr size_t piece = 4;
  for (size_t at = stored_; at < input_.size() + piece; at += piece) {
    wire::Input input;
    input.set_offset(std::min(at, input_.size()));
    input.set_data(input_.substr(input.offset(), piece));
    input.set_end(input.data().empty());
    EXPECT_EQ(sessions.add_input(*client_, input), std::nullopt);
  }
}

bool SimulatedClient::act(Sessions& sessions, const wire::Job& job) {
  if (!client_) {
    client_ = std::make_shared<Client>();
    client_->channel = std::make_unique<QueueChannel>(replies_);
    wire::Watch watch;
    watch.set_follow(true);
    watch.set_lossless(true);
    watch.set_copies(is_writer_);
    watch.set_writer(input_.empty() ? 0 : 1000 + job_);
    wire::Watching start;
    start.set_offset(cursor_.offset());
    sessions.open(job).watch(*client_, watch, start);
  }
  if (replies_.empty()) return false;
  const wire::Reply reply = std::move(replies_.front());
  replies_.pop_front();
  if (reply.has_input_open() && !input_.empty()) send_input(sessions);
  if (reply.has_input_taken()) stored_ = reply.input_taken().stored();
  // From here on the job must do without its client's input.
  if (reply.input_taken().closed()) input_.clear();
  if (reply.has_log()) {
    add_lines(lines, reply.log().records());
    cursor_.set_offset(reply.log().next_offset());
    cursor_.set_file_bytes(lines.size());
  }
  cursor_.set_is_complete(reply.has_end());
  if (is_writer_) sessions.copied(job_, cursor_);
  if (!reply.has_end()) return false;
  disconnect(&sessions);
  is_finished_ = true;
  return is_writer_;
}

}  // namespace beo::controller
