#pragma once

#include <optional>
#include <string>

#include "lib/checks/libraries.h"

namespace beo {

enum class MpiKind { mpich, open_mpi };

struct MpiLibrary {
  MpiKind kind;
  std::string path;
  bool links_pmix = false;
};

[[nodiscard]] std::optional<MpiLibrary> mpi_among(const Libraries& libraries);

// That of the program, of mpi4py if the program is Python, or else of a program among the first
// arguments, as after `nice` or in `sh -c`.
[[nodiscard]] std::optional<MpiLibrary> find_mpi_library(const wire::Command& command);

}  // namespace beo
