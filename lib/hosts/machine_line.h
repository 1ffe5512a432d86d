// One line of a machinefile, on its own. machinefile.cpp joins the lines and says where they were.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/hosts/machinefile.h"

namespace beo {

// `line` is not blank and has no comment. Gives several entries for a range such as node[1-4].
[[nodiscard]] std::vector<MachineEntry> parse_machine_line(std::string_view line,
                                                           std::vector<std::string>& warnings);

}  // namespace beo
