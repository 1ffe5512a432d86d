#include "lib/mpi/rank_environment.h"

#include <algorithm>
#include <array>

#include "lib/base/files.h"
#include "lib/base/text.h"
#include "lib/mpi/ports.h"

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
                                   "GPG_TTY"};
constexpr std::array host_prefixes = {"SSH_", "XDG_SESSION_", "PMI_", "MPI_LOCAL"};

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
  caller.remove_names_if([](const std::string& name) {
    return std::ranges::count(host_names, name) > 0 ||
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
      const std::string state = try_read_file(folder + port + "/state").value_or("");
      if (trim(state).ends_with(": ACTIVE")) ports.push_back(device + ":" + port);
    }
  }
  return ports;
}

Environment rank_environment(const wire::StepId& id, const wire::StepSpec& spec, int local_rank,
                             const NodeFacts& node, const Environment& from_launcher) {
  Environment environment(spec.job().command().environment());
  environment.set(step_variable, node.step_token);
  environment.set("BEO_NODE", spec.place().node());
  environment.set("BEO_JOB_ID", std::to_string(id.job()));
  environment.set("BEO_RANK", std::to_string(spec.place().ranks(local_rank).rank()));
  environment.set("BEO_SIZE", std::to_string(spec.size()));
  environment.set("BEO_LOCAL_RANK", std::to_string(local_rank));
  if (spec.job().demand().takes_no_slot() && !spec.job().is_trial()) return environment;

  environment.set_default("PYTHONUNBUFFERED", "1");
  limit_threads(environment, std::max(1U, spec.job().demand().cores_per_rank()));
  if (spec.job().mpirun().empty()) return environment;

  pin_network(environment, node);
  confine_rank(environment, spec.mpi_ports());
  if (spec.finalize_cure() && environment.get("BEO_FINALIZE_CURE") != "0") {
    preload(environment, node.finalize_cure);
  }
  for (const auto& [name, value] : from_launcher.values()) {
    if (name != "MPIR_CVAR_CH3_INTERFACE_HOSTNAME") environment.set_default(name, value);
  }
  return environment;
}

}  // namespace beo
