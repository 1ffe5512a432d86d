#pragma once

#include <unistd.h>

#include <deque>
#include <functional>
#include <optional>
#include <set>
#include <string>

#include "lib/client/view/line_folder.h"
#include "lib/client/view/line_weaver.h"
#include "lib/joblog/record.h"
#include "lib/joblog/terminal_modes.h"
#include "lib/wire/control.pb.h"

namespace beo::client {

struct PrintOptions {
  int out = STDOUT_FILENO;
  int err = STDERR_FILENO;
  bool label = false;
  bool timestamps = false;
  bool fold = false;
  bool mention_earlier = false;                     // say so, if it starts after the log's start
  std::function<void(const wire::Chunk&)> collect;  // takes the output instead
};

// Writes a job's log to two descriptors: picks ranks, marks gaps, and leaves a terminal as it was.
class Printer {
 public:
  Printer(PrintOptions options, const wire::Watch& watch);

  void start(const wire::Watching& watching);
  void describe_ranks(const wire::Job& job);
  void add(const wire::LogPiece& piece);

  // `job` has ended, or else the viewer is leaving.
  void finish(const wire::Job& job);

  // For a file of -o: why the job did not succeed.
  void report(const wire::Job& job);

  void say(const std::string& words);

  // What another printer needs to go on in the same file; see LineWeaver.
  [[nodiscard]] bool save(wire::OutputCursor& cursor, size_t most_bytes) const;
  void resume(const wire::OutputCursor& cursor);

  [[nodiscard]] bool has_marked_a_gap() const { return marked_a_gap_; }
  // A gap that no limit on logs explains.
  [[nodiscard]] bool has_met_damage() const { return marked_a_gap_ && is_damaged_; }
  [[nodiscard]] bool is_log_removed() const { return is_log_removed_; }
  [[nodiscard]] bool has_unwritten() const { return !unwritten_.empty(); }

  struct Failure {
    bool is_stderr;
    int cause;  // an errno
  };
  // Blocks until all is written or a signal comes. Drops a text that cannot be written.
  [[nodiscard]] std::optional<Failure> write();

  // Drops the job's output from now on.
  void silence();

  // Undoes the modes that the job set, without waiting long for a terminal that may be gone.
  // Ends the last line if there is `more_to_say`.
  void leave(bool more_to_say);

 private:
  void add_record(wire::LogRecord& record);
  [[nodiscard]] bool skip_surplus(wire::Chunk& chunk);
  void add_chunk(wire::Chunk& chunk);
  void reach(uint64_t position);
  void collect();

  PrintOptions options_;
  std::set<uint32_t> ranks_;
  bool out_is_terminal_;
  bool err_is_terminal_;
  LineWeaver weaver_;
  LineFolder folder_;
  TerminalModes modes_;
  std::deque<LineWeaver::Text> unwritten_;
  std::string job_;
  uint32_t attempt_ = 0;
  std::optional<uint64_t> position_;
  uint64_t surplus_lines_ = 0;
  std::map<Stream, std::vector<wire::Chunk>> begun_lines_;
  bool interactive_ = false;
  bool needs_modes_ = true;
  bool silent_ = false;
  bool marked_a_gap_ = false;
  bool is_damaged_ = false;
  bool is_log_removed_ = false;
};

}  // namespace beo::client
