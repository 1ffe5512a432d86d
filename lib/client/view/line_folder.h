#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "lib/client/view/line_weaver.h"

namespace beo::client {

// Shows a line that several ranks printed only once, as "[0-3,7] line". A rank's second equal line
// is folded with the others' second, so nothing is lost.
class LineFolder {
 public:
  void add(const wire::Chunk& chunk);
  void finish();
  void name_ranks(std::vector<std::string> names) { names_ = std::move(names); }

  // Whatever is ready: at the finish, or earlier in stretches, to keep memory bounded.
  [[nodiscard]] std::vector<LineWeaver::Text> take();

 private:
  struct Repeats {
    std::vector<size_t> lines;         // indexes into lines_
    std::map<uint32_t, size_t> count;  // by rank
  };
  struct Line {
    bool is_stderr;
    const std::string* text;
    std::set<uint32_t> ranks;
    std::vector<size_t> next;  // what some rank printed right after it
    int waits_for = 0;         // lines that must come before it
  };

  [[nodiscard]] std::vector<size_t> in_order();
  [[nodiscard]] std::string label_of(const Line& line) const;
  void add_line(uint32_t rank, bool is_stderr, std::string text);

  std::array<std::unordered_map<std::string, Repeats>, 2> seen_;
  std::vector<std::string> names_;
  std::vector<Line> lines_;
  std::map<uint32_t, size_t> last_of_rank_;
  size_t held_bytes_ = 0;
  bool finished_ = false;
  std::map<std::pair<uint32_t, bool>, std::string> unfinished_;
};

// "0-3,7".
[[nodiscard]] std::string fold_numbers(const std::set<uint32_t>& numbers);

}  // namespace beo::client
