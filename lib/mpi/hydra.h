// All that beoctl knows about MPICH's launcher. mpirun wires the ranks together as always, but
// starts beo-stub both in place of ssh and in place of the program.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lib/base/environment.h"
#include "lib/wire/job.pb.h"

namespace beo::hydra {

// Each names a step's socket, and so tells beo-stub which part it plays. mpirun's variables reach
// the rank stubs as well, so the rank's is looked at first.
inline constexpr const char* rank_socket_variable = "BEO_RANK_SOCKET";
inline constexpr const char* launcher_socket_variable = "BEO_LAUNCHER_SOCKET";

// Hydra under its own name, because `mpirun` may belong to another MPI.
[[nodiscard]] std::optional<std::string> find_in_folder(const std::string& folder);

[[nodiscard]] std::string machinefile(const wire::Placement& placement);

// For mpirun: next to nothing of the job's, since Hydra hands its environment to anyone who
// connects.
[[nodiscard]] Environment base_environment(const Environment& job);

struct ProxyCall {
  std::string node;
  std::vector<std::string> argv;
};

// From the words that mpirun would have given to rsh.
[[nodiscard]] std::optional<ProxyCall> parse_launch(std::span<const std::string> words);

// Makes the proxy call mpirun at the address at which its node reaches the head.
void set_head_address(std::vector<std::string>& proxy_argv, const std::string& address);

// Whether mpirun or a proxy, by what it printed, ended because the other had.
[[nodiscard]] bool lost_its_peer(const std::string& output);

// What Hydra itself added to a rank stub's environment.
[[nodiscard]] Environment added_variables(Environment of_stub);

}  // namespace beo::hydra
