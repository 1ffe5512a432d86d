#include "cli/launch/caller.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include <filesystem>

#include "cli/launch/mpi_choice.h"
#include "lib/base/error.h"
#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/base/text.h"
#include "lib/diagnosis/launch/executable.h"
#include "lib/mpi/rank_environment.h"
#include "lib/system/account.h"
#include "lib/system/mounts.h"

namespace beo::cli {
namespace {

namespace fs = std::filesystem;

// The shell's name for it comes first: on the head, /mirror may be a link to a path that only the
// head has.
std::string current_directory() {
  std::error_code failure;
  const fs::path logical = variable("PWD").value_or("");
  if (logical.is_absolute() && fs::equivalent(logical, ".", failure)) return logical;
  const fs::path real = fs::current_path(failure);
  if (failure)
    throw Error("the current directory is gone: " + failure.message(), "cd to one that exists");
  return real;
}

bool is_static_c_program(const wire::Command& command) {
  const std::string& name = command.argv(0);
  const std::string path =
      name.find('/') != std::string::npos
          ? std::string(fs::path(command.directory()) / name)
          : search_path(name, Environment(command.environment()).get("PATH").value_or(""))
                .value_or("");
  const Executable program = read_executable(path);
  return program.has_glibc && program.loader.empty();
}

}  // namespace

std::string absolute_path(const std::string& path) {
  if (path.starts_with('/')) return path;
  return path == "." ? current_directory() : std::string(fs::path(current_directory()) / path);
}

std::string as_on_nodes(const std::string& path, const std::vector<std::string>& shares) {
  for (const std::string& share : shares) {
    if (is_under(path, share)) return path;
  }
  for (const std::string& share : shares) {
    const std::string real = MountTable::of_this_machine().resolve(share);
    if (is_under(path, real)) return share + path.substr(real.size());
  }
  return path;
}

std::vector<std::string> given_variables(const std::vector<std::string>& entries) {
  const Environment own = Environment::of_this_process();
  std::vector<std::string> variables;
  for (const std::string& entry : entries) {
    const auto carried = own.get(entry);
    if (entry.starts_with('=') || (entry.find('=') == std::string::npos && !carried)) {
      throw usage_error("-e takes NAME=value as one word, not " + printable(entry));
    }
    variables.push_back(carried ? entry + "=" + *carried : entry);
  }
  return variables;
}

void set_environment(wire::Command& command, const Environment& environment) {
  command.clear_environment();
  for (auto& entry : environment.entries()) command.add_environment(std::move(entry));
}

wire::Command with_program(wire::Command command, const std::vector<std::string>& argv,
                           const std::vector<std::string>& variables) {
  command.mutable_argv()->Assign(argv.begin(), argv.end());
  Environment environment(command.environment());
  for (const std::string& entry : given_variables(variables)) environment.put(entry);
  set_environment(command, environment);
  return command;
}

wire::Login own_login(const wire::Describe& query, client::Head& head) {
  wire::Login login;
  std::string directory = query.directory();
  if (directory == "~" || directory.starts_with("~/")) directory.replace(0, 1, home_folder());
  if (!directory.empty()) directory = absolute_path(directory);
  if (query.config()) {
    const Config& config = head.config();
    directory = as_on_nodes(directory, config.share_paths);
    login.mutable_share_paths()->Assign(config.share_paths.begin(), config.share_paths.end());
    for (const auto& [name, hosts] : config.groups)
      (*login.mutable_groups())[name].mutable_names()->Assign(hosts.begin(), hosts.end());
  }
  *login.mutable_command() = own_command(directory);
  login.set_beoctl(own_folder() + "/beoctl");
  if (query.is_script()) login.set_open_mpi_has_interfaces(open_mpi_has_interfaces(""));
  if (query.argv().empty()) return login;
  const wire::Command command =
      with_program(login.command(), {query.argv().begin(), query.argv().end()},
                   {query.variables().begin(), query.variables().end()});
  login.set_is_static(query.is_detached() && is_static_c_program(command));
  if (query.mpi().empty()) return login;
  const MpiChoice choice = choose_mpi(query.mpi(), command, query.needs_mpirun());
  login.set_mpi(choice.path);
  login.set_runs_mpirun(choice.runs_mpirun);
  login.set_may_use_pmix(choice.may_use_pmix);
  login.set_open_mpi_has_interfaces(choice.open_mpi_has_interfaces);
  return login;
}

wire::Login callers_login(const wire::Describe& query, client::Head& head) {
  const bool is_elsewhere = head.distant() != nullptr && head.distant()->was_named;
  return is_elsewhere ? head.describe(query) : own_login(query, head);
}

wire::Command login_despite_hangs(const std::string& directory, client::Head& head) {
  wire::Describe query;
  query.set_directory(directory);
  query.set_config(!directory.empty() && !directory.starts_with('/') &&
                   !client::Head::config_hangs());
  return callers_login(query, head).command();
}

wire::Command own_command(const std::string& directory) {
  wire::Command command;
  command.set_directory(directory);
  Environment environment = portable_environment(Environment::of_this_process());
  environment.remove_names_if(
      [](const std::string& name) { return name == client::head_variable; });
  environment.set("PWD", directory);
  set_environment(command, environment);

  const mode_t mask = umask(0);
  umask(mask);
  command.set_umask(mask);
  for (int resource = 0; resource < RLIM_NLIMITS; ++resource) {
    rlimit current{};
    if (getrlimit(resource, &current) != 0) continue;
    wire::Limit& limit = *command.add_limits();
    limit.set_resource(resource);
    limit.set_soft(current.rlim_cur);
    limit.set_hard(current.rlim_max);
  }
  return command;
}

}  // namespace beo::cli
