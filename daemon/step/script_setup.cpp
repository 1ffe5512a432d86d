#include "daemon/step/script_setup.h"

#include "lib/base/text.h"
#include "lib/mpi/open_mpi.h"
#include "lib/mpi/ports.h"
#include "lib/mpi/rank_environment.h"

namespace beo::step {

Environment prepare_script(const Context& context, const std::string& launcher_socket) {
  const wire::Placement& placement = context.spec.launches();
  Environment environment = job_environment(context.id, context.spec, context.folder);
  environment.set("BEO_SIZE", std::to_string(placement.ranks()));
  environment.set(hydra::launcher_socket_variable, launcher_socket);

  const std::string machinefile = context.write("machinefile", hydra::machinefile(placement));
  environment.set("BEO_MACHINEFILE", machinefile);
  environment.set("HYDRA_HOST_FILE", machinefile);
  environment.set("HYDRA_LAUNCHER", "rsh");
  environment.set("HYDRA_LAUNCHER_EXEC", context.programs + "/beo-stub");
  environment.set("HYDRA_LAUNCHER_AUTOFORK", "0");
  confine_launcher(environment, context.spec.mpi_ports(),
                   port_seed(context.id) + 3);  // beside MASTER_PORT
  open_mpi::add_settings(environment, context.programs,
                         context.write("hostfile", open_mpi::hostfile(placement)), placement);

  // The system's `mpirun` belongs to whichever MPI was installed last.
  for (const char* name : {"bin/mpirun", "bin/mpiexec"})
    std::ignore = context.write(
        name, "#!/bin/sh\nexec " + shell_quote(context.spec.job().beoctl()) + " mpirun \"$@\"\n");
  environment.set(shims_variable, context.listable_folder + "/bin");
  environment.set("PATH", context.listable_folder +
                              "/bin:" + environment.get("PATH").value_or("/usr/bin:/bin"));
  list_additions(environment, context.spec);
  return environment;
}

}  // namespace beo::step
