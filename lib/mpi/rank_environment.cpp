#include "lib/mpi/rank_environment.h"

#include <fmt/core.h>
#include <algorithm>
#include <array>

#include "lib/base/os/files.h"
#include "lib/base/text.h"
#include "lib/mpi/open_mpi.h"
#include "lib/mpi/ports.h"
#include "lib/mpi/stdio_variables.h"
#include "lib/wire/job_facts.h"

namespace beo {
namespace {

constexpr std::array host_names = {"HOSTNAME",
                                   "HOST",
                                   "DISPLAY",
                                   "WAYLAND_DISPLAY",
                                   "XAUTHORITY",
                                   "XDG_RUNTIME_DIR",
                                   "XDG_SEAT",
                                   "XDG_VTNR",
                                   "DBUS_SESSION_BUS_ADDRESS",
                                   "CUDA_VISIBLE_DEVICES",
                                   "TMUX",
                                   "TMUX_PANE",
                                   "STY",
                                   "GPG_TTY",
                                   output_pipes_variable};
constexpr std::array host_prefixes = {"SSH_", "XDG_SESSION_", "PMI_", "PMIX_", "MPI_LOCAL"};

template <typename Uuids>
void show_gpus(Environment& environment, const Uuids& gpus) {
  if (!gpus.empty()) environment.set("CUDA_VISIBLE_DEVICES", join({gpus.begin(), gpus.end()}, ","));
}

// Any other may be given to another job, now or later. An empty list hides them all.
void show_only_own_gpus(Environment& environment, const wire::StepSpec& spec) {
  if (spec.node_has_gpus()) environment.set_default("CUDA_VISIBLE_DEVICES", "");
  show_gpus(environment, spec.place().gpus());
}

// A rank that has GPUs of its own sees only those, and scripts take LOCAL_RANK for a device number.
void add_torch_variables(Environment& environment, const wire::StepSpec& spec, int local_rank,
                         const NodeFacts& node) {
  const wire::RankPlace& rank = spec.place().ranks(local_rank);
  environment.set_default("RANK", std::to_string(rank.rank()));
  environment.set_default("WORLD_SIZE", std::to_string(spec.size()));
  environment.set_default("LOCAL_RANK", std::to_string(rank.gpus().empty() ? local_rank : 0));
  environment.set_default("MASTER_ADDR", spec.master_address());
  environment.set_default("MASTER_PORT", std::to_string(node.master_port));
  if (node.mpi_interface.name.empty()) return;
  environment.set_default("GLOO_SOCKET_IFNAME", node.mpi_interface.name);
  environment.set_default("NCCL_SOCKET_IFNAME", "=" + node.mpi_interface.name);
}

// JAX takes its rank from Open MPI's variables, but only if it finds the address of an mpirun. It
// would then take its local rank for the number of its GPU.
void add_jax_variables(Environment& environment, const wire::StepSpec& spec, int local_rank,
                       const NodeFacts& node) {
  const std::string master = fmt::format("{}:{}", spec.master_address(), node.master_port);
  environment.set("OMPI_MCA_orte_hnp_uri", "0.0;tcp://" + master);
  // Open MPI 4 then believes in that mpirun too, and spawns only if a name server is named.
  environment.set_default("OMPI_MCA_pmix_server_uri", "beoctl");
  environment.set_default("JAX_COORDINATOR_ADDRESS", master);
  std::vector<std::string> devices;
  while (std::ssize(devices) < spec.place().ranks(local_rank).gpus_size())
    devices.push_back(std::to_string(devices.size()));
  if (!devices.empty()) environment.set_default("JAX_LOCAL_DEVICE_IDS", join(devices, ","));
}

void limit_threads(Environment& environment, uint32_t cores) {
  // Both BLAS libraries fall back on OpenMP's count, so a user's count must not be outranked.
  const bool chosen = environment.get("OMP_NUM_THREADS").has_value();
  const std::string omp = environment.get("OMP_NUM_THREADS").value_or("");
  const std::string count = chosen ? omp.substr(0, omp.find(',')) : std::to_string(cores);
  for (const char* name : {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"}) {
    environment.set_default(name, count);
  }
}

// One setting for each of MPICH's three network layers.
void pin_network(Environment& environment, const NodeFacts& node) {
  std::vector<std::string> devices = node.rdma_ports;
  devices.push_back(node.mpi_interface.name);
  environment.set_default("UCX_NET_DEVICES", join(devices, ","));
  environment.set_default("FI_TCP_IFACE", node.mpi_interface.name);
  environment.set_default("FI_SOCKETS_IFACE", node.mpi_interface.name);
  if (!environment.get("MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE")) {  // both at once is an error
    environment.set_default("MPIR_CVAR_CH3_INTERFACE_HOSTNAME", node.mpi_interface.address);
  }
}

// Last, because a sanitizer's runtime insists on being first.
void preload(Environment& environment, const std::string& library) {
  const std::string others = environment.get("LD_PRELOAD").value_or("");
  environment.set("LD_PRELOAD", others.empty() ? library : others + ":" + library);
  if (!others.empty()) return;
  const std::string options = environment.get("ASAN_OPTIONS").value_or("");
  environment.set("ASAN_OPTIONS",
                  "verify_asan_link_order=0" + (options.empty() ? "" : ":" + options));
}

}  // namespace

Environment portable_environment(Environment caller) {
  const std::string list = caller.get(added_variable).value_or("");
  const auto added = split(list, ':');
  if (const auto shims = caller.get(shims_variable)) {
    std::string path = caller.get("PATH").value_or("");
    if (const size_t at = path.find(*shims + ":"); at != path.npos)
      caller.set("PATH", path.erase(at, shims->size() + 1));
  }
  if (const auto preloaded = caller.get("LD_PRELOAD")) {
    std::vector<std::string> own;
    for (const auto library : split(*preloaded, ':')) {
      if (!name_of(library).starts_with("libbeo-")) own.emplace_back(library);
    }
    caller.set("LD_PRELOAD", join(own, ":"));
  }
  caller.remove_names_if([&](const std::string& name) {
    // These are settings; the rest of PMIX_ makes a process some job's rank.
    if (name.starts_with("PMIX_MCA_") || name == "PMIX_PREFIX" || name == "PMIX_INSTALL_PREFIX")
      return false;
    return std::ranges::count(added, name) > 0 || std::ranges::count(host_names, name) > 0 ||
           std::ranges::any_of(host_prefixes,
                               [&](auto prefix) { return name.starts_with(prefix); });
  });
  return caller;
}

std::vector<std::string> active_rdma_ports(const std::string& sys_root) {
  std::vector<std::string> ports;
  const std::string devices = sys_root + "/class/infiniband/";
  for (const auto& device : list_folder(devices)) {
    const std::string folder = devices + device + "/ports/";
    for (const auto& port : list_folder(folder)) {
      const std::string state = read_value(folder + port + "/state");
      if (state.ends_with(": ACTIVE")) ports.push_back(device + ":" + port);
    }
  }
  return ports;
}

void list_additions(Environment& environment, const wire::StepSpec& spec) {
  const Environment own(spec.job().command().environment());
  std::string names = added_variable;
  for (const auto& [name, value] : environment.values()) {
    if (name != added_variable && !own.get(name)) names += ":" + name;
  }
  environment.set(added_variable, names);
}

// It would load libxml2, ICU and X11 for these, and look for displays.
void spare_hwloc_plugins(Environment& environment) {
  environment.set_default("HWLOC_PLUGINS_BLACKLIST", "hwloc_xml_libxml,hwloc_gl");
}

Environment job_environment(const wire::StepId& id, const wire::StepSpec& spec,
                            const std::string& step_token) {
  Environment environment(spec.job().command().environment());
  environment.set(step_variable, step_token);
  environment.set("BEO_JOB_ID", std::to_string(wire::whole_job(id.job())));
  if (spec.job().script() == 0 || spec.job().restarts() != 0)
    environment.set("BEO_ATTEMPT", std::to_string(id.attempt()));
  if (wire::is_task(id.job()))
    environment.set("BEO_ARRAY_INDEX", std::to_string(wire::task_index(id.job())));
  if (!spec.job().demand().takes_no_slot()) environment.set_default("PYTHONUNBUFFERED", "1");
  return environment;
}

void confine_script(Environment& environment, const wire::StepSpec& spec,
                    const std::string& stdio_library) {
  preload(environment, stdio_library);
  if (environment.get("CUDA_VISIBLE_DEVICES")) return;
  show_only_own_gpus(environment, spec);
  environment.set(script_gpus_variable, environment.get("CUDA_VISIBLE_DEVICES").value_or(""));
}

Environment node_environment(const wire::StepId& id, const wire::StepSpec& spec,
                             const NodeFacts& node) {
  const wire::JobSpec& job = spec.job();
  Environment environment = job_environment(id, spec, node.step_token);
  environment.set("BEO_NODE", spec.place().node());
  if (job.demand().takes_no_slot() && !job.is_trial()) return environment;
  limit_threads(environment, std::max(1U, job.demand().cores_per_rank()));
  show_only_own_gpus(environment, spec);
  if (!wire::may_run_mpi(job)) {
    preload(environment, node.stdio_library);
    return environment;
  }
  pin_network(environment, node);
  if (!job.open_mpi_has_interfaces() && !environment.get("OMPI_MCA_btl_tcp_if_exclude"))
    environment.set_default("OMPI_MCA_btl_tcp_if_include", node.mpi_interface.name);
  if (!node.shared_memory.empty()) open_mpi::keep_files_in(environment, node.shared_memory);
  confine_rank(environment, spec.mpi_ports());
  spare_hwloc_plugins(environment);
  // A script's mpirun hands on the head's BEO_STEP.
  environment.set("BEO_NODE_STEP", node.step_token);
  if (!spec.finalize_cure()) environment.set("BEO_FINALIZE_CURE", "0");
  preload(environment, node.mpi_library);
  return environment;
}

Environment rank_environment(const wire::StepId& id, const wire::StepSpec& spec, int local_rank,
                             const NodeFacts& node, const Environment& for_pmi) {
  const wire::JobSpec& job = spec.job();
  const wire::RankPlace& rank = spec.place().ranks(local_rank);
  Environment environment = node_environment(id, spec, node);
  environment.set("BEO_RANK", std::to_string(rank.rank()));
  environment.set("BEO_SIZE", std::to_string(spec.size()));
  environment.set("BEO_LOCAL_RANK", std::to_string(local_rank));
  show_gpus(environment, rank.gpus());
  if (!job.demand().takes_no_slot()) add_torch_variables(environment, spec, local_rank, node);
  if (wire::serves_pmi(job)) {
    for (const auto& [name, value] : for_pmi.values()) environment.set(name, value);
    add_jax_variables(environment, spec, local_rank, node);
    environment.set_default("OMPI_MCA_hwloc_base_binding_policy", "none");
    // Ranks that share cores must not spin.
    if (!job.demand().unbound() && (rank.cpus().empty() || rank.is_spawned())) {
      environment.set_default("OMPI_MCA_mpi_yield_when_idle", "1");
      // MPICH 5 fails a spawn if a child ends while a parent still connects, as yielding makes
      // likely.
      if (spec.size() > 1 && !rank.is_spawned() && environment.get("BEO_YIELD") != "0")
        preload(environment, node.yield_library);
    }
  }
  list_additions(environment, spec);
  return environment;
}

}  // namespace beo
