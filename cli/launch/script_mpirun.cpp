#include "cli/launch/script_mpirun.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "cli/launch/caller.h"
#include "cli/launch/mpi_choice.h"
#include "lib/base/environment.h"
#include "lib/base/error.h"
#include "lib/base/process.h"
#include "lib/base/text.h"
#include "lib/mpi/hydra.h"
#include "lib/mpi/open_mpi.h"
#include "lib/mpi/ports.h"

namespace beo::cli {

void become_mpirun(std::vector<std::string> words) {
  const auto machinefile = variable("BEO_MACHINEFILE");
  if (!machinefile) throw usage_error("there is no command 'mpirun'", "beoctl run --help");
  wire::Command command = own_command(".");
  command.mutable_argv()->Assign(words.begin(), words.end());
  const std::string mpirun = fitting_mpirun(command);
  // That file is in MPICH's dialect, and Open MPI has been given one of its own.
  const auto file = std::ranges::find(words, *machinefile);
  if (open_mpi::is_launcher(mpirun) && file != words.end() && file != words.begin())
    words.erase(file - 1, file + 1);
  Environment environment = Environment::of_this_process();
  words.insert(words.begin(), open_mpi::is_launcher(mpirun)
                                  ? open_mpi::call_by_name(environment, mpirun)
                                  : mpirun);
  if (!open_mpi::is_launcher(mpirun)) hydra::add_machinefile_option(words, *machinefile);
  // Each of several at a time needs a port of its own.
  const std::string range = variable("MPIEXEC_PORT_RANGE").value_or("");
  if (const auto ends = split(range, ':'); ends.size() == 2) {
    wire::PortRange ports;
    ports.set_low(parse_integer(ends[0]).value_or(0));
    ports.set_high(std::max<int64_t>(ports.low(), parse_integer(ends[1]).value_or(0)));
    confine_launcher(environment, ports, getpid());
  }
  raise_to_hard_limit(RLIMIT_NOFILE);  // it takes four for each node
  const std::vector<std::string> entries = environment.entries();
  execve(mpirun.c_str(), exec_array(words).data(), exec_array(entries).data());
  throw_errno("cannot start " + mpirun);
}

}  // namespace beo::cli
