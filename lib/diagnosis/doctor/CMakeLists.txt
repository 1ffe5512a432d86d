# checks/NAME.cpp defines NAME_check(), and that is all that it takes to add a check.
file(GLOB checks CONFIGURE_DEPENDS checks/*.cpp)
beo_compile_apart(${checks})
foreach(check ${checks})
  cmake_path(GET check STEM name)
  string(APPEND declarations "Check ${name}_check();\n")
  string(APPEND calls "${name}_check(), ")
endforeach()
file(CONFIGURE OUTPUT all_checks.cpp CONTENT [[
#include "lib/diagnosis/doctor/check.h"
namespace beo::doctor {
${declarations}
std::vector<Check> all_checks() { return {${calls}}; }
}
]])

beo_library(doctor . beo_launch_checks beo_findings beo_mpi Threads::Threads)
target_sources(beo_doctor PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/all_checks.cpp)
