#include "cli/catalogue.h"

#include <fmt/core.h>

#include <map>

#include "lib/base/text.h"

namespace beo::cli {
namespace {

Command on_the_head(Command command) {
  command.runs_on_the_head = true;
  return command;
}

std::optional<std::string> meant_command(const std::vector<Command>& commands,
                                         const std::string& name) {
  // What the hands of other tools' users type.
  static const std::map<std::string, std::string> habits = {{"srun", "run"},
                                                            {"sbatch", "run -d --script"},
                                                            {"submit", "run -d"},
                                                            {"mpiexec", "run"},
                                                            {"squeue", "jobs"},
                                                            {"sacct", "jobs -a"},
                                                            {"queue", "jobs"},
                                                            {"ps", "jobs"},
                                                            {"ls", "jobs"},
                                                            {"list", "jobs"},
                                                            {"sinfo", "nodes"},
                                                            {"node list", "nodes"},
                                                            {"node ls", "nodes"},
                                                            {"scancel", "kill"},
                                                            {"cancel", "kill"},
                                                            {"rm", "clean"},
                                                            {"prune", "clean"},
                                                            {"purge", "clean"},
                                                            {"start", "up"},
                                                            {"stop", "down"},
                                                            {"pdsh", "exec"},
                                                            {"ssh", "shell"},
                                                            {"copy", "cp"},
                                                            {"scp", "cp"},
                                                            {"node remove", "node rm"},
                                                            {"node delete", "node rm"}};
  if (habits.contains(name)) return habits.at(name);
  std::vector<std::string> names;
  for (const Command& command : commands) {
    if (command.name.ends_with(" " + name)) return command.name;
    names.push_back(command.name);
    if (const size_t blank = command.name.find(' '); blank != std::string::npos)
      names.push_back(command.name.substr(0, blank));
  }
  if (name.starts_with('-')) names = {"--help", "--version", "--head"};
  return nearest(name, names);
}

}  // namespace

std::vector<Command> all_commands() {
  return {run_command(),
          jobs_command(),
          attach_command(),
          logs_command(),
          show_command(),
          wait_command(),
          kill_command(),
          rerun_command(),
          clean_command(),
          exec_command(),
          cp_command(),
          shell_command(),
          top_command(),
          nodes_command(),
          on_the_head(node_add_command()),
          on_the_head(node_rm_command()),
          on_the_head(node_upgrade_command()),
          node_drain_command(),
          node_resume_command(),
          topo_command(),
          machinefile_command(),
          on_the_head(doctor_command()),
          on_the_head(mirror_check_command()),
          on_the_head(metrics_command()),
          on_the_head(up_command()),
          on_the_head(down_command()),
          on_the_head(status_command())};
}

std::string overview(const std::vector<Command>& commands, const std::string& prefix) {
  std::string text =
      fmt::format("Usage: beoctl [--head [USER@]HOST] COMMAND [FLAGS] ...\n\n{}\n\nCommands:\n",
                  what_beoctl_does);
  std::string example = "beoctl node add 'node[1-3]'\n  beoctl run -np 11 ./ring";
  bool has_own_example = prefix.empty();
  for (const Command& command : commands) {
    if (!command.name.starts_with(prefix)) continue;
    text += fmt::format("  {:<14}{}\n", command.name, first_line(command.summary));
    if (!std::exchange(has_own_example, true)) example = command.example;
  }
  return text +
         "\nWith --head or BEO_HEAD, a command goes to that machine over SSH.\n\nExample:\n  " +
         example + "\n\n`beoctl COMMAND --help` tells more.\n";
}

Error unknown_command(const std::vector<Command>& commands, const std::string& name) {
  const auto guess = meant_command(commands, name);
  return usage_error(fmt::format("there is no command '{}'{}", printable(name),
                                 guess ? "; did you mean '" + *guess + "'?" : ""),
                     "beoctl --help");
}

}  // namespace beo::cli
