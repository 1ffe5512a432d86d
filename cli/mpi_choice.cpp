#include "cli/mpi_choice.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "lib/base/files.h"
#include "lib/base/process.h"
#include "lib/base/text.h"
#include "lib/checks/mpi_library.h"
#include "lib/mpi/open_mpi.h"
#include "lib/state/account.h"

namespace beo::cli {
namespace {

std::optional<std::string> launcher_in(const std::string& folder, std::optional<MpiKind> kind) {
  auto found = kind == MpiKind::open_mpi ? std::nullopt : hydra::find_in_folder(folder);
  return found || kind == MpiKind::mpich ? found : open_mpi::find_in_folder(folder);
}

std::optional<std::string> search_launcher(const std::string& path, std::optional<MpiKind> kind) {
  const std::string folders = path + ":/usr/bin";
  for (const auto folder : split(folders, ':')) {
    if (!folder.starts_with('/')) continue;
    if (auto found = launcher_in(std::string(folder), kind)) return found;
  }
  return std::nullopt;
}

std::string launcher_on_path(const std::string& path, std::optional<MpiKind> kind) {
  if (auto found = search_launcher(path, kind)) return *found;
  if (kind == MpiKind::open_mpi) {
    throw Error("Open MPI 4 is not installed on the head; beoctl cannot launch with Open MPI 5",
                "sudo apt install openmpi-bin, or build the program with mpicc.mpich");
  }
  throw Error("MPICH is not installed on the head", "sudo apt install mpich, or use --no-mpi");
}

}  // namespace

std::string named_mpirun(const std::string& choice, const std::string& path) {
  if (choice == "mpich") return launcher_on_path(path, MpiKind::mpich);
  if (choice == "openmpi") return launcher_on_path(path, MpiKind::open_mpi);
  const std::string given = std::filesystem::absolute(choice);
  std::error_code absent;
  const std::string real = std::filesystem::canonical(given, absent);
  // /usr/bin has both.
  const auto kind = open_mpi::is_launcher(real) ? std::optional(MpiKind::open_mpi) : std::nullopt;
  for (const std::string& folder : {given, given + "/bin", parent_of(given)}) {
    if (auto found = launcher_in(folder, kind); found && !absent) return *found;
  }
  throw usage_error(
      "there is no launcher of MPICH (mpiexec.hydra) or Open MPI 4 (orterun) at " + choice,
      "give --mpi mpich, openmpi, or the path of an mpirun or of its installation");
}

std::string usual_mpirun(const std::string& path) {
  if (auto found = search_launcher(path, MpiKind::mpich)) return *found;
  return search_launcher(path, MpiKind::open_mpi).value_or("");
}

std::string fitting_mpirun(const wire::Command& command) {
  const std::string path = Environment(command.environment()).get("PATH").value_or("");
  const auto library = find_mpi_library(command);
  if (!library) return launcher_on_path(path, std::nullopt);
  // The library lies in PREFIX/lib, or in a folder below that.
  std::string prefix = parent_of(library->path);
  for (int levels = 0; levels < 2; ++levels) {
    prefix = std::filesystem::path(prefix).parent_path();
    if (auto found = launcher_in(prefix == "/" ? "/usr/bin" : prefix + "/bin", library->kind))
      return *found;
  }
  return launcher_on_path(path, library->kind);
}

bool open_mpi_has_interfaces(const std::string& mpirun) {
  const std::string prefix = std::filesystem::path(mpirun).parent_path().parent_path();
  const std::array files{home_folder() + "/.openmpi/mca-params.conf",
                         std::string("/etc/openmpi/openmpi-mca-params.conf"),
                         prefix + "/etc/openmpi-mca-params.conf"};
  return std::ranges::any_of(files, [](const std::string& file) {
    const std::string text = try_read_file(file).value_or("");
    return std::ranges::any_of(split(text, '\n'), [](std::string_view line) {
      return trim(line).starts_with("btl_tcp_if_");
    });
  });
}

}  // namespace beo::cli
