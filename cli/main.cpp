#include <fmt/core.h>

#include <algorithm>

#include "cli/bridge.h"
#include "cli/catalogue.h"
#include "cli/completion/complete.h"
#include "cli/flags/parse.h"
#include "cli/launch/mpi_choice.h"
#include "cli/print/print.h"
#include "lib/base/os/fd.h"
#include "lib/base/os/process.h"
#include "lib/base/text.h"
#include "lib/base/version.h"
#include "lib/client/head.h"
#include "lib/client/head_command.h"

namespace beo::cli {
namespace {

int execute(const Command& command, std::span<const std::string> words) {
  try {
    const auto arguments = parse(command, words);
    if (!arguments) {
      print(help(command));
      return 0;
    }
    auto head = command.runs_on_the_head ? client::find_distant_head() : std::nullopt;
    if (!head) return command.run(*arguments);
    std::vector<std::string> call;
    for (const auto word : split(command.name, ' ')) call.emplace_back(word);
    call.insert(call.end(), words.begin(), words.end());

    return client::run_on_head(*head, call);
  } catch (const Error& error) {
    complain(error);
    return command.stands_for_a_job ? exit_code::refused : error.code();
  }
}

// Into the environment, where the commands that `top` starts find it too.
void take_head_flag(std::vector<std::string>& words) {
  constexpr std::string_view joined = "--head=";
  if (!words.empty() && words[0].starts_with(joined)) {
    words.insert(words.begin() + 1, words[0].substr(joined.size()));
    words[0] = "--head";
  }
  if (words.empty() || words[0] != "--head") return;
  if (words.size() < 2 || words[1].empty() || words[1][0] == '-')
    throw usage_error("--head needs a value: [USER@]HOST");
  setenv(client::head_variable, words[1].c_str(), 1);
  words.erase(words.begin(), words.begin() + 2);
}

// A unit that is enabled in a shared home starts on every machine.
int serve_unless_on_a_worker() {
  client::Head head;
  if (head.distant() == nullptr) head.become_controller();
  say("the controller belongs on " + head.distant()->target.host + ", not here");
  return 0;
}

int dispatch(std::vector<std::string> words) {
  take_head_flag(words);
  // These are typed by beoctl, by systemd and by the shells.
  if (!words.empty() && words[0] == "mpirun") become_mpirun({words.begin() + 1, words.end()});
  if (words == std::vector<std::string>{"bridge"}) return serve_as_bridge();
  if (words == std::vector<std::string>{"serve"}) return serve_unless_on_a_worker();
  if (words.size() == 2 && words[0] == "complete") {
    print(complete(words[1]));
    return 0;
  }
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
  beo::keep_heap_warm();
  return beo::cli::dispatch({argv + 1, argv + argc});
} catch (const beo::Error& error) {
  beo::cli::complain(error);
  return error.code();
} catch (const std::exception& error) {
  beo::cli::say(error.what());
  return beo::exit_code::failure;
}
