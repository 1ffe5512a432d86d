#include <fmt/core.h>

#include <algorithm>

#include "cli/parse.h"
#include "cli/print.h"
#include "lib/base/fd.h"
#include "lib/base/text.h"
#include "lib/base/version.h"

namespace beo::cli {
namespace {

std::vector<Command> all_commands() {
  return {run_command(),         jobs_command(),       attach_command(),       logs_command(),
          show_command(),        wait_command(),       kill_command(),         rerun_command(),
          shell_command(),       top_command(),        nodes_command(),        node_add_command(),
          node_rm_command(),     node_drain_command(), node_resume_command(),  topo_command(),
          machinefile_command(), doctor_command(),     mirror_check_command(), up_command(),
          down_command(),        status_command()};
}

std::string overview(const std::vector<Command>& commands, const std::string& prefix) {
  std::string text =
      "Usage: beoctl COMMAND [FLAGS] ...\n\nRuns MPI jobs on a cluster of Linux "
      "machines.\n\nCommands:\n";
  for (const Command& command : commands) {
    if (!command.name.starts_with(prefix)) continue;
    text += fmt::format("  {:<14}{}\n", command.name,
                        command.summary.substr(0, command.summary.find('\n')));
  }
  return text +
         "\nExample:\n  beoctl node add 'node[1-3]'\n  beoctl run -np 11 ./ring\n\n"
         "`beoctl COMMAND --help` tells more.\n";
}

Error unknown_command(const std::vector<Command>& commands, const std::string& name) {
  std::vector<std::string> names;
  std::ranges::transform(commands, std::back_inserter(names), &Command::name);
  const auto guess = nearest(name, names);
  return usage_error(fmt::format("there is no command '{}'{}", printable(name),
                                 guess ? "; did you mean '" + *guess + "'?" : ""),
                     "beoctl --help");
}

int execute(const Command& command, std::span<const std::string> words) {
  try {
    const auto arguments = parse(command, words);
    if (arguments) return command.run(*arguments);
    print(help(command));
    return 0;
  } catch (const Error& error) {
    complain(error);
    return command.stands_for_a_job ? exit_code::refused : error.code();
  }
}

int dispatch(std::vector<std::string> words) {
  const std::vector<Command> commands = all_commands();
  if (words.empty()) {
    std::ignore = write_all(2, overview(commands, ""));
    return exit_code::usage;
  }
  if (words[0] == "--version" || words[0] == "version") {
    print(fmt::format("beoctl {}\n", version()));
    return 0;
  }
  if (words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  std::vector<std::string> verbs;
  for (const Command& command : commands) {
    if (command.name.starts_with(words[0] + " "))
      verbs.push_back(command.name.substr(words[0].size() + 1));
  }
  const size_t length = verbs.empty() ? 1 : 2;
  if (words.size() < length) {
    throw usage_error(
        words[0] + (verbs.size() > 1 ? " needs one of " : " needs the word ") + join(verbs, ", "),
        "beoctl " + words[0] + " --help");
  }
  if (words[length - 1] == "--help" || words[length - 1] == "-h") {
    print(overview(commands, length == 2 ? words[0] + " " : ""));
    return 0;
  }
  const std::string name = length == 2 ? words[0] + " " + words[1] : words[0];
  const auto command = std::ranges::find(commands, name, &Command::name);
  if (command == commands.end()) throw unknown_command(commands, name);
  return execute(*command, std::span(words).subspan(length));
}

}  // namespace
}  // namespace beo::cli

int main(int argc, char** argv) try {
  beo::fill_standard_descriptors();
  return beo::cli::dispatch({argv + 1, argv + argc});
} catch (const beo::Error& error) {
  beo::cli::complain(error);
  return error.code();
} catch (const std::exception& error) {
  beo::cli::say(error.what());
  return beo::exit_code::failure;
}
