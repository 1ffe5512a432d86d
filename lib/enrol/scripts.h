// The shell scripts that enrolment runs on a node. They need a POSIX sh and the core utilities,
// but neither sftp nor any particular login shell.
#pragma once

#include <string>
#include <string_view>

#include "lib/state/kit.h"

namespace beo {

[[nodiscard]] std::string runner_input(const std::string& script);

// Scripts say what they found in lines of "beoctl-fact NAME VALUE". Empty if there is none.
[[nodiscard]] std::string fact(std::string_view output, std::string_view name);

// Changes nothing. Facts: boot, elf, glibc, ssh, and kit, the root that has this kit.
[[nodiscard]] std::string survey_script(const Kit& kit);

// Reads the kit's files into a temporary folder and runs `beod enrol` from it, which installs
// them. Facts, if no folder will do: full or noexec.
[[nodiscard]] std::string upload_script(const Kit& kit);

// Runs `beod enrol` from the kit that is in `root`.
[[nodiscard]] std::string rerun_script(const Kit& kit, const std::string& root);

}  // namespace beo
