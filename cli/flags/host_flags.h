// Hosts as users name them: on the command line and in machinefiles.
#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "lib/client/head.h"
#include "lib/hosts/machinefile.h"

namespace beo::cli {

// Several host lists as one, with the configuration's groups.
[[nodiscard]] std::vector<std::string> hosts_in(const std::vector<std::string>& lists,
                                                client::Head& head);

// One rank for each node that -w and -x leave.
[[nodiscard]] wire::Demand on_every_node(const Arguments& arguments, client::Head& head);

// Prints the file's warnings, and refuses hosts that Hydra cannot use.
[[nodiscard]] std::vector<MachineEntry> usable_entries(const Machinefile& file,
                                                       const std::string& source);

}  // namespace beo::cli
