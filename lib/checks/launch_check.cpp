#include "lib/checks/launch_check.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "lib/base/environment.h"
#include "lib/base/fd.h"
#include "lib/base/text.h"

namespace beo {
namespace {

constexpr const char* put_on_share =
    "check the name, and that it lies in a folder that all nodes share";

bool is_runnable(const std::string& path) {
  struct stat file{};
  return stat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode) && access(path.c_str(), X_OK) == 0;
}

std::optional<std::string> search(const std::string& name, const std::string& path) {
  for (const auto folder : split(path, ':')) {
    std::string candidate = fmt::format("{}/{}", folder.empty() ? "." : folder, name);
    if (is_runnable(candidate)) return candidate;
  }
  return std::nullopt;
}

std::optional<Error> check_interpreter(const std::string& script, const std::string& path) {
  const Fd file(open(script.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 256> block{};
  const ssize_t count = read(file.get(), block.data(), block.size());
  std::string_view line(block.data(), std::max<ssize_t>(count, 0));
  if (!line.starts_with("#!")) return std::nullopt;
  line = line.substr(2, line.find('\n') - 2);
  if (line.ends_with('\r')) {
    return Error(script + " has Windows line endings, so its #! line fails on {host}",
                 "sed -i 's/\\r$//' " + shell_quote(script), exit_code::not_executable);
  }
  const auto words = split_words(line);
  if (words.empty()) return std::nullopt;
  const bool through_env = words[0].ends_with("/env") && words.size() == 2 &&
                           words[1].find_first_of("-=/") == std::string_view::npos;
  const std::string needed(words[through_env ? 1 : 0]);
  if (through_env ? search(needed, path).has_value() : is_runnable(needed)) return std::nullopt;
  return Error(fmt::format("{} needs {}, which is not on {{host}}", script, needed),
               "install it there, or change the script's #! line", exit_code::not_found);
}

std::optional<Error> check_file(const std::string& path, const std::string& search_path) {
  struct stat file{};
  if (stat(path.c_str(), &file) != 0) {
    if (errno == ENOENT) {
      return Error(path + " does not exist on {host}", put_on_share, exit_code::not_found);
    }
    return Error(fmt::format("{} cannot be reached on {{host}}: {}", path, errno_text(errno)), "",
                 exit_code::not_executable);
  }
  if (S_ISDIR(file.st_mode)) {
    return Error(path + " is a directory on {host}", "", exit_code::not_executable);
  }
  if (!is_runnable(path)) {
    const bool has_bit = (file.st_mode & S_IXUSR) != 0;
    return Error(path + " is not executable on {host}",
                 has_bit ? "check its owner, and that it is not mounted noexec there"
                         : "chmod +x " + shell_quote(path),
                 exit_code::not_executable);
  }
  return check_interpreter(path, search_path);
}

std::optional<Error> check_program(const wire::Command& command) {
  const std::string& name = command.argv(0);
  const std::string path = Environment(command.environment()).get("PATH").value_or("/bin:/usr/bin");
  if (name.find('/') != std::string::npos) return check_file(name, path);
  if (const auto found = search(name, path)) return check_file(*found, path);
  return Error(shell_quote(name) + ": command not found on {host}",
               is_runnable(name) ? "it is in this directory: write ./" + shell_quote(name)
                                 : "check the name, or install it there",
               exit_code::not_found);
}

}  // namespace

std::optional<Error> check_launch(const wire::JobSpec& job) {
  const std::string& directory = job.command().directory();
  if (chdir(directory.c_str()) != 0) {
    const std::string what = errno == ENOENT
                                 ? "does not exist"
                                 : fmt::format("cannot be entered ({})", errno_text(errno));
    return Error(fmt::format("the directory {} {} on {{host}}", directory, what),
                 "work in a folder that all nodes share, such as /mirror, or name one with -D",
                 exit_code::refused);
  }
  return check_program(job.command());
}

}  // namespace beo
