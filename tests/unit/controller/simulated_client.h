// A client on a real Session, with no socket between them: it hands over the job's input and reads
// its output, as `beoctl run` into a pipe does, or the writer of an -o file.
#pragma once

#include <deque>

#include "daemon/controller/output/sessions.h"

namespace beo::controller {

class SimulatedClient {
 public:
  SimulatedClient(uint64_t job, std::string input) : job_(job), input_(std::move(input)) {}

  // A writer goes on from the cursor that it is given, which counts lines where a real one counts
  // bytes.
  void become_writer(const wire::OutputCursor& cursor);

  // Connects if need be, and then takes one reply. True if that made its file whole.
  bool act(Sessions& sessions, const wire::Job& job);

  // With null if the controller has died.
  void disconnect(Sessions* sessions);

  [[nodiscard]] bool is_idle() const { return is_finished_; }

  std::vector<std::string> lines;

 private:
  void send_input(Sessions& sessions);

  uint64_t job_;
  std::string input_;
  std::shared_ptr<Client> client_;
  std::deque<wire::Reply> replies_;
  wire::OutputCursor cursor_;
  uint64_t stored_ = 0;
  bool is_writer_ = false;
  bool is_finished_ = false;
};

// The text of each chunk, from the log's start.
[[nodiscard]] std::vector<std::string> lines_in(const JobLog& log);

}  // namespace beo::controller
