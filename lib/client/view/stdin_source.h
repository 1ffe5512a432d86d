#pragma once

#include <deque>
#include <optional>
#include <string>

#include "lib/wire/step.pb.h"

namespace beo::client {

// Reads this process's stdin for a job. A pipe or a file is only peeked at until the job has read
// some of it, so one that reads nothing leaves the input of a `while read` loop alone.
class StdinSource {
 public:
  // Unless `always_ends`, a file or pipe that had nothing in it does not close rank 0's stdin. With
  // `owns_file`, nobody else minds where in a file it is.
  explicit StdinSource(bool always_ends, bool owns_file = false);

  // Whether stdin is at its end already, as /dev/null is.
  [[nodiscard]] static bool is_exhausted();
  [[nodiscard]] static bool has_data();

  // For an exec: nobody can type to all nodes at once.
  [[nodiscard]] static bool is_absent() {
    return kind_of_stdin() == Kind::terminal || is_exhausted();
  }
  [[nodiscard]] static bool is_a_file() { return kind_of_stdin() == Kind::file; }

  // The poll events on which to call `read`, if any.
  [[nodiscard]] std::optional<short> wanted_events() const;

  // Whether all has been handed over that can be, until the job reads or more is written.
  [[nodiscard]] bool is_settled() const;

  // A job in the background must not read the terminal.
  [[nodiscard]] bool is_in_background() const;

  [[nodiscard]] std::optional<wire::Input> read();
  void taken(const wire::InputTaken& progress);

  // To be sent again after a break.
  [[nodiscard]] const std::deque<wire::Input>& not_taken() const { return not_taken_; }
  [[nodiscard]] bool is_in_mid_stream() const {
    return !is_terminal() && taken_ > 0 && !at_end_ && !closed_;
  }
  [[nodiscard]] bool is_closed() const { return closed_; }
  [[nodiscard]] bool is_terminal() const { return kind_ == Kind::terminal; }
  [[nodiscard]] bool may_be_from_sshd() const {
    return kind_ == Kind::pipe || kind_ == Kind::socket;
  }

 private:
  enum class Kind { terminal, file, pipe, socket, other };

  [[nodiscard]] static Kind kind_of_stdin();
  [[nodiscard]] ssize_t peek_at_rest(std::string& block) const;
  [[nodiscard]] ssize_t peek(std::string& block) const;
  void consume_peeked();

  Kind kind_ = kind_of_stdin();
  bool always_ends_;
  bool peeking_;
  bool at_end_ = false;
  bool closed_ = false;
  bool is_full_ = false;
  uint64_t sent_ = 0;
  uint64_t taken_ = 0;
  uint64_t stored_ = 0;
  std::deque<wire::Input> not_taken_;
};

}  // namespace beo::client
