#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/base/error.h"
#include "lib/wire/job.pb.h"

namespace beo {

// What it takes to run a command here, as far as it could be followed.
struct Program {
  std::vector<std::string> files;  // the program, then its interpreters
  std::string loader;              // that of the last, if it is linked dynamically
  std::optional<Error> trouble;    // "{host}" stands for this node

  // One of the system's own tools that needs nothing but libc, such as `sh` or `nice`. Asking the
  // loader about it would cost a process, and find neither a fault nor an MPI.
  bool is_plain_tool = false;
};

// From the current directory.
[[nodiscard]] Program find_program(const wire::Command& command);

}  // namespace beo
