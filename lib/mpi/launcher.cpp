#include "lib/mpi/launcher.h"

#include "lib/mpi/open_mpi.h"

namespace beo::launcher {

std::string hosts_text(const std::string& mpirun, const wire::Placement& placement) {
  return open_mpi::is_launcher(mpirun) ? open_mpi::hostfile(placement)
                                       : hydra::machinefile(placement);
}

// The rank stub is named without a folder, which differs by node; the proxy's PATH finds it.
std::vector<std::string> command(const wire::JobSpec& job, const std::string& programs,
                                 const std::string& hosts_path, uint32_t ranks) {
  std::vector<std::string> words{job.mpirun()};
  if (!open_mpi::is_launcher(job.mpirun())) {
    words.insert(words.end(), {"-launcher", "rsh", "-launcher-exec", programs + "/beo-stub",
                               "-localhost", "127.0.0.1", "-f", hosts_path, "-wdir", "/"});
  }
  words.insert(words.end(), job.mpi_arguments().begin(), job.mpi_arguments().end());
  // One stub for each section, so that MPI_APPNUM is right.
  for (const wire::Section& section : job.sections())
    words.insert(words.end(), {"-n", std::to_string(section.ranks()), "beo-stub", ":"});
  if (job.sections().empty()) {
    words.insert(words.end(), {"-n", std::to_string(ranks), "beo-stub"});
  } else {
    words.pop_back();
  }
  return words;
}

std::optional<hydra::ProxyCall> parse_launch(std::span<const std::string> words,
                                             const wire::Placement& placement) {
  auto call = open_mpi::parse_launch(words, placement);
  return call ? call : hydra::parse_launch(words);
}

std::string mpi_name(const std::string& mpirun) {
  return open_mpi::is_launcher(mpirun) ? "Open MPI" : "MPICH";
}

}  // namespace beo::launcher
