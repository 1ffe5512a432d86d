// Reports go to stdout, and beoctl's own remarks to stderr.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/clock.h"
#include "lib/base/error.h"

namespace beo::cli {

void print(std::string_view text);
void say(std::string_view words);
void complain(const Error& error);

// Aligned columns. Every cell is made printable, since much of the text comes from nodes and jobs.
class Table {
 public:
  // A heading that starts with '>' aligns its column to the right.
  explicit Table(std::vector<std::string> headings);

  void add(std::vector<std::string> row);

  // Leaves out columns that are empty in every row.
  [[nodiscard]] std::string render() const;
  [[nodiscard]] bool empty() const { return rows_.size() == 1; }

 private:
  std::vector<bool> right_;
  std::vector<std::vector<std::string>> rows_;
};

// One line on stderr, if that is a terminal. It goes with the object.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ~ProgressBar() { hide(); }

  void hide();

  // A total of 0 is not known yet.
  void show(uint64_t done, uint64_t total, const std::string& words);

 private:
  Time next_draw_;
  bool is_shown_ = false;
};

}  // namespace beo::cli
