// A program's shared libraries. Only the loader knows which it would take, so it is asked, as ldd
// asks it. Libraries that a program opens later, as Python does, are not seen.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/diagnosis/launch/program.h"

namespace beo {

struct Libraries {
  struct TooOld {
    std::string library;
    std::string version;
  };

  std::vector<std::string> found;  // paths
  std::vector<std::string> missing;
  std::vector<TooOld> too_old;
  std::string failure;  // the loader gave up, with these words
};

[[nodiscard]] Libraries parse_loader_trace(std::string_view text);

// Nothing, unless the program has glibc's loader and is no plain tool.
[[nodiscard]] Libraries find_libraries(const Program& program, const wire::Command& command);

// `at_head` are the paths at which the head finds them.
[[nodiscard]] std::optional<Error> library_trouble(const std::string& program,
                                                   const Libraries& libraries,
                                                   const std::vector<std::string>& at_head);

// A library that does not speak to the job's mpirun makes every rank believe that it is alone.
[[nodiscard]] std::optional<Error> launcher_trouble(const std::string& program,
                                                    const Libraries& libraries,
                                                    bool is_open_mpi_launcher);

}  // namespace beo
