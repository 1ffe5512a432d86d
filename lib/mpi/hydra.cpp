#include "lib/mpi/hydra.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "lib/base/text.h"

namespace beo::hydra {
namespace {

constexpr const char* stub_name = "beo-stub";

// What Hydra itself may need of the job's environment.
constexpr std::array passed_on = {"LD_LIBRARY_PATH", "MPIEXEC_PORT_RANGE", "MPIR_CVAR_PORT_RANGE",
                                  "MPIR_CVAR_CH3_PORT_RANGE"};

Environment base_environment(const Environment& job) {
  Environment environment;
  for (const char* name : passed_on) {
    if (const auto value = job.get(name)) environment.set(name, *value);
  }
  // mpirun looks up its own host's name and has no use for the answer. Do not wait for DNS.
  environment.set("RES_OPTIONS", "attempts:0");
  return environment;
}

}  // namespace

std::optional<std::string> find_in_folder(const std::string& folder) {
  for (const char* name : {"/mpirun.mpich", "/mpiexec.hydra"}) {
    if (std::string path = folder + name; access(path.c_str(), X_OK) == 0) return path;
  }
  return std::nullopt;
}

std::optional<std::string> find_in_path(const std::string& path) {
  for (const auto folder : split(path, ':')) {
    if (!folder.starts_with('/')) continue;
    if (auto found = find_in_folder(std::string(folder))) return found;
  }
  return find_in_folder("/usr/bin");
}

std::string machinefile(const wire::Placement& placement) {
  std::string text;
  for (const auto& place : placement.nodes()) {
    text += fmt::format("{}:{}\n", place.node(), place.machinefile_count());
  }
  return text;
}

// The rank stub is named without a folder, which differs by node; the proxy's PATH finds it.
std::vector<std::string> mpirun_command(const std::string& mpirun, const std::string& programs,
                                        const std::string& machinefile_path, uint32_t ranks) {
  return {mpirun,
          "-launcher",
          "rsh",
          "-launcher-exec",
          programs + "/" + stub_name,
          "-localhost",
          "127.0.0.1",
          "-f",
          machinefile_path,
          "-n",
          std::to_string(ranks),
          stub_name};
}

Environment mpirun_environment(const Environment& job, const std::string& socket) {
  Environment environment = base_environment(job);
  environment.set("HYDRA_LAUNCHER_AUTOFORK", "0");  // or it starts the head's proxy by itself
  environment.set(launcher_socket_variable, socket);
  return environment;
}

Environment proxy_environment(const Environment& job, const std::string& programs,
                              const std::string& socket) {
  Environment environment = base_environment(job);
  environment.set("PATH", programs);
  environment.set(rank_socket_variable, socket);
  return environment;
}

std::optional<ProxyCall> parse_launch(std::span<const std::string> words) {
  if (words.size() < 2) return std::nullopt;
  ProxyCall call{words[0], {words.begin() + 1, words.end()}};
  std::string& program = call.argv[0];
  if (program.size() > 2 && program.starts_with('"') && program.ends_with('"')) {
    program = program.substr(1, program.size() - 2);
  }
  return call;
}

void set_head_address(std::vector<std::string>& proxy_argv, const std::string& address) {
  const auto option = std::ranges::find(proxy_argv, "--control-port");
  if (std::distance(option, proxy_argv.end()) < 2) return;
  std::string& endpoint = *std::next(option);
  endpoint.replace(0, endpoint.rfind(':'), address);
}

bool lost_its_peer(const std::string& output) {
  return output.find("(!closed) failed") != std::string::npos;
}

Environment added_variables(Environment of_stub) {
  of_stub.remove_names_if([](const std::string& name) {
    return name == "PATH" || name == "RES_OPTIONS" || name.starts_with("BEO_") ||
           name.starts_with("HYDRA_") || std::ranges::count(passed_on, name) > 0;
  });
  return of_stub;
}

}  // namespace beo::hydra
