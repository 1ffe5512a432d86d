// What could come next on a command line, judged by the commands' records alone.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/command.h"

namespace beo::cli {

struct Candidate {
  std::string word;
  std::string about;
};

struct CompletionContext {
  enum class Kind { words, files, folders, programs, machines, node, nodes, job, jobs };

  Kind kind = Kind::words;
  std::string word;  // the one being typed, without its quotes
  size_t kept = 0;   // so much of it, as "--job=" or "node1,", stays before any candidate
  std::vector<Candidate> candidates;  // for `words`
  bool has_head = false;              // --head was given
};

// `line` starts with the program's name and ends at the cursor.
[[nodiscard]] CompletionContext context_of(const std::vector<Command>& commands,
                                           std::string_view line);

}  // namespace beo::cli
