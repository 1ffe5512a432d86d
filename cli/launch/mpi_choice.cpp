#include "cli/launch/mpi_choice.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "cli/launch/caller.h"
#include "lib/base/error.h"
#include "lib/base/os/environment.h"
#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/base/text.h"
#include "lib/diagnosis/launch/mpi_library.h"
#include "lib/mpi/hydra.h"
#include "lib/mpi/open_mpi.h"
#include "lib/mpi/ports.h"
#include "lib/system/account.h"

namespace beo::cli {
namespace {

using Kind = std::optional<MpiKind>;

Kind kind_named(const std::string& flag) {
  return flag == "mpich"     ? Kind(MpiKind::mpich)
         : flag == "openmpi" ? Kind(MpiKind::open_mpi)
                             : Kind();
}

MpiKind kind_of_mpirun(const std::string& mpirun) {
  return open_mpi::is_launcher(mpirun) ? MpiKind::open_mpi : MpiKind::mpich;
}

// Of PREFIX/bin/mpirun or PREFIX/lib/libmpi.so.
std::string prefix_of(const std::string& file) {
  return std::filesystem::path(file).parent_path().parent_path();
}

std::string path_of(const wire::Command& command) {
  return Environment(command.environment()).get("PATH").value_or("");
}

std::optional<std::string> launcher_in(const std::string& folder, Kind kind) {
  auto found = kind == MpiKind::open_mpi ? std::nullopt : hydra::find_in_folder(folder);
  return found || kind == MpiKind::mpich ? found : open_mpi::find_in_folder(folder);
}

std::optional<std::string> search_launcher(const std::string& path, Kind kind) {
  const std::string folders = path + ":/usr/bin";
  for (const auto folder : split(folders, ':')) {
    if (!folder.starts_with('/')) continue;
    if (auto found = launcher_in(std::string(folder), kind)) return found;
  }
  return std::nullopt;
}

std::string launcher_on_path(const std::string& path, Kind kind) {
  if (auto found = search_launcher(path, kind)) return *found;
  if (kind == MpiKind::open_mpi)
    throw Error("Open MPI's mpirun is not installed on the head", "sudo apt install openmpi-bin");
  throw Error("MPICH's mpirun is not installed on the head", "sudo apt install mpich");
}

std::optional<MpiLibrary> library_in(const std::string& prefix, Kind kind) {
  for (const auto& [name, its_kind] :
       {std::pair("libmpi.so.12", MpiKind::mpich), {"libmpi.so.40", MpiKind::open_mpi}}) {
    for (const char* folder : {"/lib/", "/lib64/", "/lib/release/"}) {
      const std::string path = prefix + folder + name;
      if (kind.value_or(its_kind) == its_kind && file_exists(path)) return {{its_kind, path}};
    }
  }
  return std::nullopt;
}

// What --mpi names by a path: an mpirun, or an installation.
struct Named {
  std::string prefix;
  MpiKind kind;
  std::optional<std::string> mpirun;
  bool is_mpirun = false;
};

Named named_by_path(const std::string& flag) {
  const std::string given = std::filesystem::absolute(flag).lexically_normal();
  std::error_code absent;
  if (std::filesystem::is_directory(given, absent)) {
    for (const std::string& folder : {given, given + "/bin"}) {
      if (auto found = launcher_in(folder, {}))
        return {prefix_of(*found), kind_of_mpirun(*found), found};
    }
    if (const auto library = library_in(given, {})) return {given, library->kind};
  } else if (const std::string real = std::filesystem::canonical(given, absent); !absent) {
    // /usr/bin has both, and its mpirun is a link to one.
    const Kind kind = name_of(real).find("hydra") != std::string::npos  ? Kind(MpiKind::mpich)
                      : launcher_in(parent_of(real), MpiKind::open_mpi) ? Kind(MpiKind::open_mpi)
                                                                        : Kind();
    for (const std::string& folder : {parent_of(given), parent_of(real)}) {
      if (auto found = launcher_in(folder, kind))
        return {prefix_of(*found), kind_of_mpirun(*found), found, true};
    }
  }
  throw usage_error("there is no MPI at " + flag,
                    "give --mpi mpich, openmpi, or the path of an mpirun or of its installation");
}

MpiChoice choice_of(const std::string& path, Kind kind, bool runs_mpirun) {
  const bool is_open_mpi = kind == MpiKind::open_mpi;
  return {path, runs_mpirun, is_open_mpi,
          kind != MpiKind::mpich && open_mpi_has_interfaces(is_open_mpi ? prefix_of(path) : "")};
}

MpiChoice real_mpirun(const std::string& mpirun) {
  return choice_of(mpirun, kind_of_mpirun(mpirun), true);
}

}  // namespace

// The steps serve whatever the program turns out to speak, so knowing its MPI only tunes a job.
MpiChoice choose_mpi(const std::string& flag, const wire::Command& command, bool needs_mpirun) {
  constexpr const char* unknown = "any";
  if (const Kind kind = kind_named(flag)) {
    return needs_mpirun ? real_mpirun(launcher_on_path(path_of(command), kind))
                        : choice_of(unknown, kind, false);
  }
  if (flag != "auto") {
    const Named named = named_by_path(flag);
    if (needs_mpirun && !named.mpirun) throw usage_error("there is no mpirun in " + flag);
    if (needs_mpirun || named.is_mpirun) return real_mpirun(*named.mpirun);
    const auto library = library_in(named.prefix, named.kind);
    return choice_of(library ? library->path : unknown, named.kind, false);
  }
  if (needs_mpirun) return real_mpirun(fitting_mpirun(command));
  const auto [library, may_hide_one] = search_for_mpi(command);
  MpiChoice choice =
      library ? choice_of(library->path, library->kind, false) : choice_of(unknown, {}, false);
  choice.may_use_pmix = choice.may_use_pmix || may_hide_one || (library && library->links_pmix);
  return choice;
}

std::string fitting_mpirun(const wire::Command& command) {
  const auto library = search_for_mpi(command).library;
  if (!library) return launcher_on_path(path_of(command), std::nullopt);
  // The library lies in PREFIX/lib, or in a folder below that.
  std::string prefix = parent_of(library->path);
  for (int levels = 0; levels < 2; ++levels) {
    prefix = std::filesystem::path(prefix).parent_path();
    if (auto found = launcher_in(prefix == "/" ? "/usr/bin" : prefix + "/bin", library->kind))
      return *found;
  }
  return launcher_on_path(path_of(command), library->kind);
}

std::string library_to_check(const std::string& flag, const std::string& path) {
  Kind kind = kind_named(flag);
  std::string prefix;
  if (!flag.empty() && !kind) {
    const Named named = named_by_path(flag);
    kind = named.kind;
    prefix = named.prefix;
  } else if (const auto mpirun = search_launcher(path, kind.value_or(MpiKind::mpich))) {
    kind = kind_of_mpirun(*mpirun);
    prefix = prefix_of(*mpirun);
  } else if (const auto other = kind ? std::nullopt : search_launcher(path, MpiKind::open_mpi)) {
    kind = MpiKind::open_mpi;
    prefix = prefix_of(*other);
  }
  if (const auto library = library_in(prefix, kind.value_or(MpiKind::mpich))) return library->path;
  return kind == MpiKind::open_mpi ? "libmpi.so.40" : "libmpich.so.12";
}

bool open_mpi_has_interfaces(const std::string& prefix) {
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
