#include "daemon/step/node_facts.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/os/files.h"
#include "lib/mpi/ports.h"
#include "lib/pmi/notes.h"
#include "lib/wire/job_facts.h"

namespace beo::step {
namespace {

Interface mpi_interface(const std::string& network) {
  if (const auto interface = interface_in(network)) return *interface;
  throw Error(fmt::format("there is no address in {} on {{host}}", network),
              "correct network.subnet in the configuration, or leave those nodes out with -x",
              exit_code::refused);
}

}  // namespace

NodeFacts gather_facts(const Context& context) {
  NodeFacts facts{.stdio_library = context.programs + "/libbeo-stdio.so",
                  .step_token = context.folder};
  if (!wire::may_run_mpi(context.spec.job())) {
    if (context.spec.size() > 1)
      facts.mpi_interface = interface_in(context.spec.mpi_subnet()).value_or(Interface());
    return facts;
  }
  const int ranks = context.spec.place().ranks_size();
  if (!has_room_for(context.spec.mpi_ports(), ranks)) {
    throw Error(fmt::format("network.port_range ({}) is too narrow for {} ranks on {{host}}",
                            to_text(context.spec.mpi_ports()), ranks),
                "widen it in the configuration: each rank needs a port, and the job one more",
                exit_code::refused);
  }
  // A rank that gets no port waits for one in silence.
  if (std::cmp_less(free_ports(context.spec.mpi_ports(), ranks), ranks)) {
    throw Error(fmt::format("too few ports of network.port_range ({}) are free on {{host}}",
                            to_text(context.spec.mpi_ports())),
                "widen it; a port stays taken for up to a minute after its job",
                exit_code::refused);
  }
  facts.mpi_interface = mpi_interface(context.spec.mpi_subnet());
  facts.rdma_ports = active_rdma_ports();
  facts.mpi_library = context.programs + "/libbeo-mpi.so";
  facts.yield_library = context.programs + "/libbeo-yield.so";
  // Open MPI names its files by host and job, so practice nodes would share them.
  const std::string folder = shared_memory_of(context.folder);
  facts.shared_memory = mkdir(folder.c_str(), 0700) == 0 ? folder : context.listable_folder;
  return facts;
}

std::string shared_memory_of(const std::string& step_folder) {
  return fmt::format("/dev/shm/beo-{:016x}", std::hash<std::string>()(step_folder));
}

void remove_shared_memory(const std::string& step_folder) {
  remove_tree(shared_memory_of(step_folder));
  for (const std::string& name : list_folder(step_folder)) {
    for (const char* prefix : pmi::shared_memory_prefixes) {
      if (name.starts_with(prefix)) unlink(("/dev/shm/" + name).c_str());
    }
  }
}

}  // namespace beo::step
