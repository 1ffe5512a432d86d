#include "daemon/step/mpirun/script_setup.h"

#include <fmt/core.h>

#include "lib/base/os/files.h"
#include "lib/base/text.h"
#include "lib/mpi/hydra.h"
#include "lib/mpi/open_mpi.h"
#include "lib/mpi/ports.h"
#include "lib/mpi/rank_environment.h"
#include "lib/wire/job_facts.h"

namespace beo::step {
namespace {

uint64_t descriptors_for_mpirun(const wire::StepSpec& spec) {
  return (4 * spec.launches().nodes_size()) + 32;
}

// The system's `mpirun` belongs to whichever MPI was installed last.
void add_mpirun_to_path(const Context& context, Environment& environment) {
  for (const char* name : {"bin/mpirun", "bin/mpiexec"})
    std::ignore = context.write(
        name, "#!/bin/sh\nexec " + shell_quote(context.spec.job().beoctl()) + " mpirun \"$@\"\n");
  environment.set(shims_variable, context.listable_folder + "/bin");
  environment.set("PATH", context.listable_folder +
                              "/bin:" + environment.get("PATH").value_or("/usr/bin:/bin"));
}

void run_mpirun(const wire::StepSpec& spec, Script& script) {
  std::vector<std::string> words = launcher::command(spec.job(), spec.launches().ranks());
  if (!open_mpi::is_launcher(spec.job().mpi()))
    hydra::add_machinefile_option(words, script.environment.get("BEO_MACHINEFILE").value_or(""));
  script.command.mutable_argv()->Assign(words.begin(), words.end());
  for (wire::Limit& limit : *script.command.mutable_limits()) {
    if (limit.resource() == RLIMIT_NOFILE)
      limit.set_soft(std::max(limit.soft(), descriptors_for_mpirun(spec)));
  }
  // It has become the job's time limit, which is reported as such.
  script.environment.remove_names_if([](const auto& name) { return name == "MPIEXEC_TIMEOUT"; });
}

}  // namespace

Script prepare_script(const Context& context, const std::string& rsh_socket) {
  const wire::StepSpec& spec = context.spec;
  const wire::Placement& placement = spec.launches();
  Script script{spec.job().command(), job_environment(context.id, spec, context.folder)};
  Environment& environment = script.environment;
  environment.set("BEO_SIZE", std::to_string(placement.ranks()));
  environment.set(launcher::socket_variable, rsh_socket);
  const std::string rsh = context.programs + "/beo-rsh";
  const std::string machinefile = context.write("machinefile", hydra::machinefile(placement));
  environment.set("BEO_MACHINEFILE", machinefile);
  hydra::add_settings(environment, rsh, machinefile);
  open_mpi::add_settings(environment, rsh, context.write("hostfile", open_mpi::hostfile(placement)),
                         placement);
  confine_launcher(environment, spec.mpi_ports(), port_seed(context.id) + 3);  // beside MASTER_PORT
  if (wire::runs_mpirun(spec.job())) {
    run_mpirun(spec, script);
  } else {
    add_mpirun_to_path(context, environment);
    confine_script(environment, spec, context.programs + "/libbeo-stdio.so");
  }
  list_additions(environment, spec);
  return script;
}

void check_descriptors_for_mpirun(const wire::StepSpec& spec) {
  const uint64_t needed = descriptors_for_mpirun(spec);
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_max >= needed) return;
  throw Error(
      fmt::format("mpirun needs {} open files for {} nodes, and may have only {} on {{host}}",
                  needed, spec.launches().nodes_size(), limit.rlim_max),
      "raise nofile in /etc/security/limits.conf, log in again, then: beoctl down; beoctl up",
      exit_code::refused);
}

}  // namespace beo::step
