#include "lib/diagnosis/doctor/cuda_version.h"

#include <fmt/core.h>

#include "lib/base/text.h"

namespace beo::doctor {
namespace {

int64_t part_of(std::string_view version, size_t index) {
  const auto parts = split(version, '.');
  return index < parts.size() ? parse_integer(parts[index]).value_or(0) : 0;
}

}  // namespace

int64_t major_of(std::string_view version) { return part_of(version, 0); }

std::optional<Error> too_new_for(const std::string& driver, const std::string& what,
                                 const std::string& version) {
  if (major_of(driver) == 0 || std::pair(major_of(version), part_of(version, 1)) <=
                                   std::pair(major_of(driver), part_of(driver, 1)))
    return std::nullopt;
  return Error(fmt::format("{} is {} on {{host}}, but the driver runs CUDA up to {}\n{}", what,
                           version, driver,
                           major_of(version) > major_of(driver)
                               ? "programs that use it fail with \"driver version is insufficient\""
                               : "a newer minor version mostly works, but not for code that is "
                                 "compiled at run time"),
               "install a newer driver there, or use a build for CUDA " + driver);
}

}  // namespace beo::doctor
