#include "lib/diagnosis/launch/program.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "lib/base/os/environment.h"
#include "lib/base/os/files.h"
#include "lib/base/text.h"
#include "lib/diagnosis/launch/executable.h"
#include "lib/hosts/machinefile.h"
#include "lib/share/troubles.h"
#include "lib/system/mounts.h"

namespace beo {
namespace {

// The kernel follows no more.
constexpr size_t most_interpreters = 4;
constexpr off_t largest_machinefile = 1 << 20;

// A list of words could be a script, or anything else. Counts tell, and so does its name.
void refuse_machinefile(const std::string& path, int code) {
  struct stat file{};
  if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return;
  if (file.st_size > largest_machinefile || read_executable(path).first_line) return;
  std::vector<MachineEntry> entries;
  try {
    entries = read_machinefile(path).entries;
  } catch (const Error&) {
    return;
  }
  const auto named = [&](const char* word) {
    return path.find(word, path.rfind('/') + 1) != std::string::npos;
  };
  const bool has_hint = !named(".sh") && (named("hosts") || named("hostfile") || named("machine") ||
                                          named("nodes") || named("nodefile"));
  if (is_runnable(path) ? !std::ranges::all_of(entries, &MachineEntry::counted)
                        : !entries[0].counted && !has_hint) {
    return;
  }
  throw Error(path + " is a machinefile, not a program",
              "put -f before it: beoctl run -f " + shell_quote(path) + " PROGRAM", code);
}

Error not_runnable(const std::string& path, const struct stat& file) {
  const int code = exit_code::not_executable;
  if (S_ISDIR(file.st_mode)) return Error(path + " is a directory on {host}", "", code);
  const std::string cause = path + " is not executable on {host}";
  if ((file.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) == 0)
    return Error(cause, "chmod +x " + shell_quote(path), code);
  struct statvfs disk{};
  if (statvfs(path.c_str(), &disk) != 0 || (disk.f_flag & ST_NOEXEC) == 0)
    return Error(cause, "check its owner and its mode there", code);
  std::error_code ignored;
  const std::string real = std::filesystem::canonical(path, ignored);
  const Error noexec = share_is_noexec(MountTable::of_this_machine().mount_of(real).point).error;
  return Error(fmt::format("{} cannot run: {}", path, noexec.what()), noexec.fix(), code);
}

void check_file(const std::string& path) {
  struct stat file{};
  if (stat(path.c_str(), &file) != 0) {
    if (errno == ENOENT) {
      throw Error(path + " does not exist on {host}",
                  "check the name, and that it lies in a folder that all nodes share",
                  exit_code::not_found);
    }
    throw Error(fmt::format("{} cannot be reached on {{host}}: {}", path, errno_text(errno)), "",
                exit_code::not_executable);
  }
  if (is_runnable(path)) return;
  refuse_machinefile(path, exit_code::not_executable);
  throw not_runnable(path, file);
}

std::string locate(const std::string& name, const std::string& path) {
  if (name.find('/') != std::string::npos) return name;
  if (auto found = search_path(name, path)) return std::move(*found);
  refuse_machinefile(name, exit_code::not_found);
  throw Error(shell_quote(name) + ": command not found on {host}",
              is_runnable(name) ? "it is in this directory: write ./" + shell_quote(name)
                                : "check the name, or install it there",
              exit_code::not_found);
}

std::optional<std::string> interpreter_of(const std::string& script, std::string_view line,
                                          const std::string& path) {
  if (line.ends_with('\r')) {
    throw Error(script + " has Windows line endings, so its #! line fails on {host}",
                "sed -i 's/\\r$//' " + shell_quote(script), exit_code::not_executable);
  }
  auto words = split_words(line);
  if (words.empty()) return std::nullopt;
  const bool is_env = words[0].ends_with("/env") && words.size() > 1;
  if (is_env && words.size() > 2 && !words[1].starts_with('-') && words[1].find('=') == line.npos) {
    throw Error(
        fmt::format("the #! line of {} fails on {{host}}: env gets all that follows it as one word",
                    script),
        "write env -S in that line", exit_code::not_found);
  }
  if (is_env && words.size() > 2 && words[1] == "-S") words.erase(words.begin() + 1);
  const bool through_env =
      is_env && !words[1].starts_with('-') && words[1].find_first_of("=/$\"'\\") == line.npos;
  std::string needed(words[through_env ? 1 : 0]);
  if (!through_env && access(needed.c_str(), F_OK) == 0) return needed;
  if (auto found = through_env ? search_path(needed, path) : std::nullopt) return found;
  throw Error(fmt::format("{} needs {}, which is not on {{host}}", script, needed),
              "install it there, or change the script's #! line", exit_code::not_found);
}

void check_binary(const std::string& path, const Executable& binary) {
  if (!can_run(*binary.architecture)) {
    throw Error(fmt::format("{} is built for {}, which cannot run on {{host}} ({})", path,
                            binary.architecture->name(), own_architecture().name()),
                "build it on one of those nodes, or leave them out with -x",
                exit_code::not_executable);
  }
  if (binary.loader.empty() || is_runnable(binary.loader)) return;
  throw Error(fmt::format("{} needs the loader {}, which is not on {{host}}", path, binary.loader),
              "it was built for another system: build it on one of those nodes",
              exit_code::not_found);
}

void follow(const wire::Command& command, Program& program) {
  const std::string path = Environment(command.environment()).get("PATH").value_or("/bin:/usr/bin");
  std::optional<std::string> next = locate(command.argv(0), path);
  while (next && program.files.size() <= most_interpreters) {
    const std::string file = program.files.emplace_back(std::move(*next));
    check_file(file);
    const Executable found = read_executable(file);
    if (found.architecture) {
      check_binary(file, found);
      program.loader = found.loader;
      const std::string folder = parent_of(file);
      program.is_plain_tool = found.needs_only_libc && (folder == "/usr/bin" || folder == "/bin");
    } else if (!found.first_line) {
      refuse_machinefile(file, exit_code::not_executable);
    }
    next = found.first_line ? interpreter_of(file, *found.first_line, path) : std::nullopt;
  }
}

}  // namespace

Program find_program(const wire::Command& command) {
  Program program;
  try {
    follow(command, program);
  } catch (const Error& error) {
    program.trouble = error;
  }
  return program;
}

}  // namespace beo
