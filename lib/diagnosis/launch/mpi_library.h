#pragma once

#include <optional>
#include <string>

#include "lib/diagnosis/launch/libraries.h"

namespace beo {

enum class MpiKind { mpich, open_mpi };

struct MpiLibrary {
  MpiKind kind;
  std::string path;
  bool links_pmix = false;
};

[[nodiscard]] std::optional<MpiLibrary> mpi_among(const Libraries& libraries);

struct MpiSearch {
  std::optional<MpiLibrary> library;
  bool may_hide_one = false;  // a script or a program came up that could load any MPI later
};

// Looks at the program, at mpi4py if the program is Python, and then at programs among the first
// arguments, as after `nice` or in `sh -c`.
[[nodiscard]] MpiSearch search_for_mpi(const wire::Command& command);

}  // namespace beo
