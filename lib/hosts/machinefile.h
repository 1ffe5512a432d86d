// Machinefiles of MPICH and Open MPI. A file's name does not tell its dialect, so one parser
// reads both. It passes on IPv6 hosts, localhost, users and ports as data: what can be honoured
// is for each command to say.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/hosts/hostlist.h"

namespace beo {

// The most slots in one file, so that sums of counts fit an int.
inline constexpr int max_total_slots = 1'000'000;

struct MachineEntry {
  std::string host;
  int slots = 1;         // the sum over its lines; one with no count adds 1
  bool counted = false;  // false if the host is on just one line, and that has no count
  std::optional<int> max_slots;
  std::string user;
  std::optional<int> port;
  std::string binding;  // Hydra's value, whole
  int line = 0;         // where the host first appears
};

struct Machinefile {
  std::vector<MachineEntry> entries;  // one a host, in first-seen order; never empty
  std::vector<std::string> warnings;  // each starts with "file:line: "
};

// `source` is the file's name, for messages. Both throw a usage error on a mistake in the text.
[[nodiscard]] Machinefile parse_machinefile(std::string_view text, const std::string& source);
[[nodiscard]] Machinefile read_machinefile(const std::string& path);

enum class Dialect { mpich, openmpi };

struct HostSlots {
  std::string host;
  int slots = 1;
};

// Leaves out hosts without slots, because a count of 0 crashes Hydra.
[[nodiscard]] std::string write_machinefile(const std::vector<HostSlots>& hosts, Dialect dialect);

// Hydra's "user:0,1+2,4-5" as the CPU numbers of each local rank. Empty for any other kind of
// binding, such as "core". Throws on a malformed list, which parse_machinefile never returns.
[[nodiscard]] std::vector<std::vector<int>> parse_user_binding(std::string_view binding);

}  // namespace beo
