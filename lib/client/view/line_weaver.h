#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lib/base/os/fd.h"
#include "lib/joblog/record.h"

namespace beo::client {

// Turns the ranks' chunks into stdout and stderr on which no two ranks share a line. It adds a
// newline only where another rank interrupts, so one rank's bytes come out exactly as they went in.
class LineWeaver {
 public:
  struct Style {
    bool label = false;
    bool timestamps = false;
    bool one_file = false;  // both streams go to the same place
  };
  struct Text {
    bool is_stderr;
    std::string bytes;
    Fd overflow;  // what follows them, from this file's start

    // Moves the next part of `overflow` into `bytes`. False at its end.
    [[nodiscard]] bool refill();
  };

  // Unfinished lines past `most_in_memory` wait in temporary files.
  explicit LineWeaver(Style style, size_t most_in_memory = 64 << 20)
      : style_(style), most_in_memory_(most_in_memory) {}

  // Keeps the start of a line back until its end comes. For pipes and files.
  void keep_lines_whole(bool on_stdout, bool on_stderr) { whole_lines_ = {on_stdout, on_stderr}; }

  // Labels every line with its rank's name here.
  void name_ranks(std::vector<std::string> names) { names_ = std::move(names); }

  void add(wire::Chunk chunk);

  // Lets out what is held back: at a gap, and at the end.
  void flush();

  // A line of beoctl's own, on stderr.
  void say(std::string_view line);

  // For one file. Saving fails while more than `most_bytes` are held back.
  [[nodiscard]] bool save(wire::OutputCursor& cursor, size_t most_bytes) const;
  void resume(const wire::OutputCursor& cursor);

  [[nodiscard]] std::vector<Text> take() { return std::exchange(ready_, {}); }

 private:
  struct Held {
    std::string bytes;
    int64_t time_ms = 0;
    Fd overflow;
  };

  [[nodiscard]] bool hold(Stream source, std::string_view start_of_line, int64_t time_ms);
  void let_out(Stream source);
  void emit(Stream source, std::string bytes, int64_t time_ms);
  void put(bool is_stderr, std::string_view bytes);
  [[nodiscard]] std::optional<Stream>& open_line(bool is_stderr);
  [[nodiscard]] std::string prefix(uint32_t rank, int64_t time_ms) const;

  Style style_;
  size_t most_in_memory_;
  std::vector<std::string> names_;
  std::array<bool, 2> whole_lines_{};
  std::array<std::optional<Stream>, 2> open_lines_;
  std::map<Stream, Held> held_;
  size_t held_bytes_ = 0;
  std::vector<Text> ready_;
};

}  // namespace beo::client
