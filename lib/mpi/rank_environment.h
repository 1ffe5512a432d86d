// What a rank finds in its environment. The user's own settings always win over our defaults.
#pragma once

#include <string>
#include <vector>

#include "lib/base/ipv4.h"
#include "lib/base/os/environment.h"
#include "lib/wire/step.pb.h"

namespace beo {

// Marks every process of a step, so that they can be found should the step be killed outright.
inline constexpr const char* step_variable = "BEO_STEP";
// These list the variables, and the folder in PATH, that a job must not hand on to one that it
// starts.
inline constexpr const char* added_variable = "BEO_ADDED";
inline constexpr const char* shims_variable = "BEO_SHIMS";

// The caller's environment without what describes the caller's own host, login or enclosing job.
[[nodiscard]] Environment portable_environment(Environment caller);

// Last, for a job's environment: lets `portable_environment` tell beoctl's variables from the
// user's.
void list_additions(Environment& environment, const wire::StepSpec& spec);

// What a step knows about its own node.
struct NodeFacts {
  Interface mpi_interface;
  std::vector<std::string> rdma_ports;  // "mlx5_0:1"
  std::string mpi_library;              // these three are the paths of libraries to preload
  std::string yield_library;
  std::string stdio_library;
  std::string step_token;
  uint32_t master_port = 0;
  std::string shared_memory;  // a folder for Open MPI
};

// The ports of RDMA devices that are active.
[[nodiscard]] std::vector<std::string> active_rdma_ports(const std::string& sys_root = "/sys");

// For a process that loads hwloc.
void spare_hwloc_plugins(Environment& environment);

// Each of these three adds to the one before: for a script, for what an mpirun starts on this node
// by itself, and for one of the job's ranks.
[[nodiscard]] Environment job_environment(const wire::StepId& id, const wire::StepSpec& spec,
                                          const std::string& step_token);
[[nodiscard]] Environment node_environment(const wire::StepId& id, const wire::StepSpec& spec,
                                           const NodeFacts& node);
[[nodiscard]] Environment rank_environment(const wire::StepId& id, const wire::StepSpec& spec,
                                           int local_rank, const NodeFacts& node,
                                           const Environment& for_pmi);

// A script on the head sees only the GPUs that its job has there.
void confine_script(Environment& environment, const wire::StepSpec& spec,
                    const std::string& stdio_library);

}  // namespace beo
