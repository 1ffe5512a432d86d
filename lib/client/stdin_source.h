#pragma once

#include <deque>
#include <optional>
#include <string>

#include "lib/wire/step.pb.h"

namespace beo::client {

// Reads this process's stdin for rank 0. A pipe or a file is only peeked at until the rank has read
// some of it, so a job that reads nothing leaves the input of a `while read` loop alone.
class StdinSource {
 public:
  // Unless `always_ends`, a file or pipe that had nothing in it does not close rank 0's stdin.
  explicit StdinSource(bool always_ends);

  // Whether stdin is at its end already, as /dev/null is.
  [[nodiscard]] static bool is_exhausted();
  [[nodiscard]] static bool has_data();

  // For an exec: nobody can type to all nodes at once.
  [[nodiscard]] static bool is_absent() {
    return kind_of_stdin() == Kind::terminal || is_exhausted();
  }
  [[nodiscard]] static bool is_a_file() { return kind_of_stdin() == Kind::file; }

  [[nodiscard]] bool wants_to_read() const;

  // A job in the background must not read the terminal.
  [[nodiscard]] bool is_in_background() const;

  // Call when stdin is readable.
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
  [[nodiscard]] ssize_t peek(std::string& block) const;
  void consume_peeked();

  Kind kind_ = kind_of_stdin();
  bool always_ends_;
  bool peeking_ = kind_ != Kind::terminal && kind_ != Kind::other;
  bool at_end_ = false;
  bool closed_ = false;
  uint64_t sent_ = 0;
  uint64_t taken_ = 0;
  std::deque<wire::Input> not_taken_;
};

}  // namespace beo::client
