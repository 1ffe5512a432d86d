#pragma once

#include <string>
#include <vector>

namespace beo::cli {

// `mpirun` inside a script: becomes the fitting one.
[[noreturn]] void become_mpirun(std::vector<std::string> words);

}  // namespace beo::cli
