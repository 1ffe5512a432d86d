#pragma once

#include <string>
#include <vector>

namespace beo {

// The instruction set extensions that a compiler may use unasked under -march=native, sorted.
[[nodiscard]] std::vector<std::string> cpu_features(const std::string& proc_root = "/proc");

}  // namespace beo
