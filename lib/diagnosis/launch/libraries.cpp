#include "lib/diagnosis/launch/libraries.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "lib/base/os/environment.h"
#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/base/text.h"
#include "lib/diagnosis/launch/mpi_library.h"

namespace beo {
namespace {

constexpr size_t largest_library = size_t{1} << 30;

// The text between two marks; empty if either is absent.
std::string between(std::string_view text, std::string_view open, std::string_view close) {
  const size_t start = text.find(open);
  if (start == std::string_view::npos) return "";
  text.remove_prefix(start + open.size());
  const size_t end = text.find(close);
  return end == std::string_view::npos ? "" : std::string(text.substr(0, end));
}

const std::string* with_name(const std::vector<std::string>& paths, std::string_view start) {
  const auto found = std::ranges::find_if(
      paths, [&](const std::string& path) { return name_of(path).starts_with(start); });
  return found == paths.end() ? nullptr : &*found;
}

std::string how_to_get(const std::string& name, const std::vector<std::string>& at_head) {
  const std::string* const path = with_name(at_head, name_of(name));
  if (path == nullptr) return "install it, or add its folder to LD_LIBRARY_PATH";
  if (path->starts_with("/lib") || path->starts_with("/usr/lib"))
    return fmt::format("install its package there; on the head, `dpkg -S {}` names it", name);
  return fmt::format(
      "the head has it in {}: copy it to the share, and add that folder to LD_LIBRARY_PATH",
      parent_of(*path));
}

}  // namespace

Libraries parse_loader_trace(std::string_view text) {
  Libraries libraries;
  for (const auto line : split(text, '\n')) {
    if (line.ends_with(" => not found")) {
      std::string name = between(line, "\t", " => ");
      if (std::ranges::count(libraries.missing, name) == 0)
        libraries.missing.push_back(std::move(name));
    } else if (line.starts_with('\t')) {
      std::string path = between(line, line.find(" => ") == line.npos ? "\t" : " => ", " (0x");
      if (path.find('/') != path.npos) libraries.found.push_back(std::move(path));
    } else if (auto version = between(line, ": version `", "' not found"); !version.empty()) {
      libraries.too_old.push_back({between(line, ": ", ": version `"), std::move(version)});
    } else if (const std::string_view mark = "error while loading shared libraries: ";
               line.find(mark) != line.npos) {
      libraries.failure = line.substr(line.find(mark) + mark.size());
    }
  }
  return libraries;
}

Libraries find_libraries(const Program& program, const wire::Command& command) {
  if (program.is_plain_tool) return {};
  // Any other loader might ignore the variable, and run the program.
  const std::string loader = name_of(program.loader);
  if (!loader.starts_with("ld-linux") && !loader.starts_with("ld64.so")) return {};
  // $ORIGIN is the folder of the file itself, not that of a link to it.
  std::error_code failure;
  const std::string file = std::filesystem::canonical(program.files.back(), failure);
  if (failure) return {};
  Environment environment(command.environment());
  environment.remove_names_if([](const std::string& name) { return name.starts_with("LD_DEBUG"); });
  environment.set("LD_TRACE_LOADED_OBJECTS", "1");
  Libraries libraries =
      parse_loader_trace(capture({program.loader, file}, environment.entries()).text);
  std::erase(libraries.found, program.loader);
  return libraries;
}

std::optional<Error> library_trouble(const std::string& program, const Libraries& libraries,
                                     const std::vector<std::string>& at_head) {
  if (!libraries.missing.empty()) {
    return Error(
        fmt::format("{} needs {}, which {} not found on {{host}}", program,
                    join(libraries.missing, ", "), libraries.missing.size() == 1 ? "is" : "are"),
        how_to_get(libraries.missing[0], at_head), exit_code::not_found);
  }
  if (!libraries.too_old.empty()) {
    const auto& [library, version] = libraries.too_old[0];
    return Error(
        fmt::format("{} is too old on {{host}}: {} needs version {}", library, program, version),
        "upgrade it there, or build the program on the oldest node", exit_code::not_found);
  }
  if (libraries.failure.empty()) return std::nullopt;
  return Error(fmt::format("{} cannot be loaded on {{host}}: {}", program, libraries.failure),
               "see that the file is whole, and not on a noexec mount", exit_code::not_found);
}

std::optional<Error> launcher_trouble(const std::string& program, const Libraries& libraries,
                                      bool is_open_mpi_launcher) {
  const auto mpi = mpi_among(libraries);
  if (!mpi) return std::nullopt;
  if ((mpi->kind == MpiKind::open_mpi) != is_open_mpi_launcher) {
    return Error(
        program +
            (is_open_mpi_launcher ? " uses MPICH on {host}, but the launcher is Open MPI's"
                                  : " uses Open MPI on {host}, but the launcher is MPICH's") +
            "\nevery rank would run alone, as rank 0 of 1",
        std::string("leave --mpi out, or build it again with mpicc.") +
            (is_open_mpi_launcher ? "openmpi" : "mpich"),
        exit_code::refused);
  }
  if (is_open_mpi_launcher || !mpi->links_pmix ||
      read_file(mpi->path, largest_library).find("PMI_FD") != std::string::npos) {
    return std::nullopt;
  }
  return Error(mpi->path +
                   " on {host} speaks only PMIx, which MPICH's own launcher does not\nevery "
                   "rank would run alone, as rank 0 of 1; Ubuntu 24.04 has such a package",
               "leave out --mpi and --mpi-arg, so that beoctl starts the ranks itself",
               exit_code::refused);
}

}  // namespace beo
