#include "lib/diagnosis/launch/mpi_library.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "lib/base/os/environment.h"
#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/base/text.h"

namespace beo {
namespace {

constexpr size_t most_words_tried = 24;

// Importing it would start MPI.
constexpr const char* where_is_mpi4py =
    "import importlib.util as u; print(u.find_spec('mpi4py').submodule_search_locations[0])";

// A wheel may hold one module for each MPI, and takes the one whose library it finds.
std::optional<MpiLibrary> mpi_of_python(Program python, const wire::Command& command) {
  const Captured answer = capture({python.files.back(), "-c", where_is_mpi4py},
                                  {command.environment().begin(), command.environment().end()});
  const auto lines = split(trim(answer.text), '\n');
  if (answer.status != 0 || lines.empty()) return std::nullopt;
  const std::string folder(lines.back());
  std::vector<std::string> modules = list_folder(folder);
  std::erase_if(modules, [](const std::string& name) {
    return !name.starts_with("MPI.") || !name.ends_with(".so");
  });
  std::optional<MpiLibrary> found;
  for (const std::string& module : modules) {
    python.files.back() = folder;
    python.files.back().append("/").append(module);
    const auto library = mpi_among(find_libraries(python, command));
    if (library && found && library->kind != found->kind) return std::nullopt;
    if (library) found = library;
  }
  return found;
}

std::optional<Program> program_named(const std::string& word, wire::Command command) {
  const std::string path = Environment(command.environment()).get("PATH").value_or("");
  const bool has_folder = word.find('/') != word.npos;
  if (has_folder ? access(word.c_str(), X_OK) != 0 : !search_path(word, path)) return std::nullopt;
  command.clear_argv();
  command.add_argv(word);
  Program program = find_program(command);
  return program.trouble ? std::nullopt : std::optional(std::move(program));
}

std::vector<std::string> words_to_try(const wire::Command& command) {
  std::vector<std::string> words;
  for (const std::string& argument : command.argv()) {
    words.push_back(argument);
    const auto parts = split_words(argument);
    for (const auto part : parts) {
      const std::string_view word = part.substr(0, part.find_first_of(";<>|&)"));
      if (word != argument) words.emplace_back(word);
    }
  }
  std::erase(words, "");
  words.resize(std::min(words.size(), most_words_tried));
  return words;
}

}  // namespace

std::optional<MpiLibrary> mpi_among(const Libraries& libraries) {
  const auto has = [&](std::string_view start) {
    return std::ranges::any_of(
        libraries.found, [&](const std::string& path) { return name_of(path).starts_with(start); });
  };
  for (const std::string& path : libraries.found) {
    const std::string name = name_of(path);
    const std::string plain = std::filesystem::path(path).lexically_normal();
    if (name.starts_with("libmpich.so") || name == "libmpi.so.12")
      return MpiLibrary{MpiKind::mpich, plain, has("libpmix")};
    if (name == "libmpi.so.40" || name == "libmpi.so.20" ||
        (has("libopen-pal") && name.starts_with("libmpi.so")))
      return MpiLibrary{MpiKind::open_mpi, plain, has("libpmix")};
  }
  return std::nullopt;
}

MpiSearch search_for_mpi(const wire::Command& command) {
  const Fd before(open(".", O_PATH | O_CLOEXEC));
  if (chdir(command.directory().c_str()) != 0) return {.may_hide_one = true};
  MpiSearch search;
  for (const std::string& word : words_to_try(command)) {
    const auto program = program_named(word, command);
    if (!program) {
      search.may_hide_one = search.may_hide_one || file_exists(word);  // as in `sh job.sh`
      continue;
    }
    search.library = name_of(program->files.back()).starts_with("python")
                         ? mpi_of_python(*program, command)
                         : mpi_among(find_libraries(*program, command));
    if (search.library) break;
    const bool is_script = program->files.size() > 1;
    search.may_hide_one = search.may_hide_one || is_script || !program->is_plain_tool;
  }
  std::ignore = fchdir(before.get());
  return search;
}

}  // namespace beo
