#include "lib/mpi/hydra.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace beo::hydra {
namespace {

// What Hydra itself may need of the job's environment.
constexpr std::array passed_on = {"LD_LIBRARY_PATH", "MPIEXEC_PORT_RANGE", "MPIR_CVAR_PORT_RANGE",
                                  "MPIR_CVAR_CH3_PORT_RANGE"};

}  // namespace

Environment base_environment(const Environment& job) {
  Environment environment;
  for (const char* name : passed_on) {
    if (const auto value = job.get(name)) environment.set(name, *value);
  }
  // mpirun looks up its own host's name and has no use for the answer. Do not wait for DNS.
  environment.set("RES_OPTIONS", "attempts:0");
  return environment;
}

std::optional<std::string> find_in_folder(const std::string& folder) {
  for (const char* name : {"/mpirun.mpich", "/mpiexec.hydra"}) {
    if (std::string path = folder + name; access(path.c_str(), X_OK) == 0) return path;
  }
  return std::nullopt;
}

std::string machinefile(const wire::Placement& placement) {
  std::string text;
  for (const auto& place : placement.nodes()) {
    text += fmt::format("{}:{}\n", place.node(), place.machinefile_count());
  }
  return text;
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
