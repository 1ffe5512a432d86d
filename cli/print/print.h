// Reports go to stdout, and beoctl's own remarks to stderr.
#pragma once

#include <string>
#include <string_view>
#include <vector>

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

}  // namespace beo::cli
