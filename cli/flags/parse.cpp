// CLI11 parses the flags. It would take mpirun's long names with one dash, such as -np, for
// clusters of letters, so those reach it in disguise.
#include "cli/flags/parse.h"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "lib/base/text.h"

namespace beo::cli {
namespace {

// Makes a long flag of any word. No argument can hold a zero byte, so it can always be taken off.
constexpr std::string_view disguise{"--\0", 3};

std::string disguised(const std::string& word, char kind = '+') {
  return std::string(disguise) + kind + word;
}

std::string undisguised(const std::string& word) {
  return word.starts_with(disguise) ? word.substr(disguise.size() + 1) : word;
}

// Of a long name, one dash is as good as two.
const Flag* find_flag(const Command& command, const std::string& name) {
  const auto found = std::ranges::find_if(command.flags, [&](const Flag& flag) {
    return std::ranges::any_of(flag.names, [&](const std::string& it) {
      return it == name || (it.size() > 2 && (it == "-" + name || "-" + it == name));
    });
  });
  return found == command.flags.end() ? nullptr : &*found;
}

// True of -dl and -n4. Not of -ppm or -hostfle, which are slips and no letter with its value.
bool is_cluster(const Command& command, const std::string& word) {
  for (size_t i = 1; i < word.size(); ++i) {
    const Flag* const flag = find_flag(command, {'-', word[i]});
    if (flag == nullptr) return false;
    if (flag->value.empty()) continue;
    return i + 1 == word.size() || word[i + 1] == '-' ||
           word.find_first_not_of("abcdefghijklmnopqrstuvwxyz-", i + 1) != word.npos;
  }
  return true;
}

// "--pty=no" and "--name=" get a disguise under which they are unknown, and so are refused.
std::string for_cli11(const Command& command, const std::string& word) {
  if (word.size() < 2 || word[0] != '-' || word == "--") return word;
  const std::string name = word.substr(0, word.find('='));
  const Flag* const flag = find_flag(command, name);
  if (name.size() == 2 || (flag == nullptr && is_cluster(command, word)))
    return is_cluster(command, word) ? word : disguised(word);
  const bool is_wrong =
      flag != nullptr && name != word && (flag->value.empty() || name + "=" == word);
  return disguised(word, is_wrong ? '?' : '+');
}

Error wrong_call(const Command& command, const std::string& cause) {
  return usage_error(cause, "beoctl " + command.name + " --help");
}

Error unknown_flag(const Command& command, const std::string& word) {
  if (const Flag* const flag = find_flag(command, word))
    return wrong_call(command, word + (flag->value.empty() ? " takes no value" : " needs a value"));
  if (word == "--head")
    return usage_error("--head goes before the command",
                       "beoctl --head HOST " + command.name + " ...");
  if (command.name == "run" && word.starts_with("-genv"))
    return usage_error("ranks get your whole environment, so there is no " + word,
                       "to add to it: -e NAME=value");
  std::vector<std::string> names;
  for (const Flag& flag : command.flags)
    names.insert(names.end(), flag.names.begin(), flag.names.end());
  auto guess = word.size() > 2 ? nearest(word, names) : std::nullopt;
  static const std::map<std::string, std::string> of_other_tools = {
      {"--tag-output", "-l"},      {"--ntasks", "-np"},
      {"--nodes", "-N"},           {"--ntasks-per-node", "-ppn"},
      {"--cpus-per-task", "-c"},   {"--nodelist", "-w"},
      {"--exclude", "-x"},         {"--job-name", "-J"},
      {"--dependency", "--after"}, {"--gpus-per-task", "--gpus-per-rank"}};
  if (of_other_tools.contains(word) && find_flag(command, of_other_tools.at(word)) != nullptr)
    guess = of_other_tools.at(word);
  return wrong_call(command, fmt::format("{} has no flag {}{}", command.name, printable(word),
                                         guess ? "; did you mean " + *guess + "?" : ""));
}

CLI::Option* add_flag(CLI::App& app, const Flag& flag) {
  std::vector<std::string> names;
  for (const std::string& name : flag.names) {
    const std::string other_form = name[1] == '-' ? name.substr(1) : "-" + name;
    names.push_back(name.size() == 2 ? name : disguised(name));
    if (name.size() > 2 && std::ranges::count(flag.names, other_form) == 0)
      names.push_back(disguised(other_form));
  }
  return flag.value.empty() ? app.add_flag(join(names, ","))
                            : app.add_option(join(names, ","))->expected(1)->take_all();
}

// CLI11 leaves over the unknown flags, the operands, and the "--" before them.
std::vector<std::string> operands_in(const Command& command, const CLI::App& app) {
  std::vector<std::string> operands;
  bool flags_ended = false;
  for (const std::string& left : app.remaining()) {
    const std::string word = undisguised(left);
    if (!flags_ended && word != left) throw unknown_flag(command, word.substr(0, word.find('=')));
    if (flags_ended || word != "--") operands.push_back(word);
    flags_ended = flags_ended || word == "--" || command.takes_a_program();
  }
  return operands;
}

void check_operands(const Command& command, const std::vector<std::string>& operands) {
  const std::string& form = command.operands;
  if (operands.empty() && !form.empty() && form[0] != '[') {
    throw usage_error(fmt::format("{} needs {}", command.name, form),
                      "for example: " + command.example);
  }
  const size_t most = form.empty() ? 0 : form.find("...") == std::string::npos ? 1 : SIZE_MAX;
  if (operands.size() > most) {
    throw wrong_call(
        command, fmt::format("{} does not expect '{}'", command.name, printable(operands[most])));
  }
  if (!operands.empty() && operands[0].empty()) {
    throw wrong_call(command, fmt::format("{} was given an empty word for {}", command.name, form));
  }
}

}  // namespace

std::optional<Arguments> parse(const Command& command, std::span<const std::string> words) {
  CLI::App app;
  app.allow_extras()->prefix_command(command.takes_a_program());
  app.set_help_flag(disguised("-h") + "," + disguised("--help") + "," + disguised("-help"));
  std::vector<const CLI::Option*> options;
  options.reserve(command.flags.size());
  for (const Flag& flag : command.flags) options.push_back(add_flag(app, flag));
  std::vector<std::string> last_first;
  for (const std::string& word : words) last_first.push_back(for_cli11(command, word));
  std::ranges::reverse(last_first);
  try {
    app.parse(last_first);
  } catch (const CLI::CallForHelp&) {
    return std::nullopt;
  } catch (const CLI::ArgumentMismatch&) {
    const Flag* const flag = find_flag(command, words.back());
    throw wrong_call(command, printable(words.back()) + " needs a value" +
                                  (flag != nullptr ? ": " + flag->value : ""));
  }
  Arguments arguments{{}, operands_in(command, app)};
  for (size_t i = 0; i < options.size(); ++i) {
    const Flag& flag = command.flags[i];
    for (const std::string& value : options[i]->results()) {
      if (value.empty())
        throw wrong_call(command, join(flag.names, " or ") + " needs a value: " + flag.value);
      arguments.flags[flag.names[0]].push_back(undisguised(value));
    }
  }
  check_operands(command, arguments.operands);
  return arguments;
}

std::string help(const Command& command) {
  std::string text =
      fmt::format("Usage: beoctl {}{} {}\n\n{}\n", command.name,
                  command.flags.empty() ? "" : " [FLAGS]", command.operands, command.summary);
  if (!command.flags.empty()) text += "\nFlags:\n";
  for (const Flag& flag : command.flags) {
    const std::string form = join(flag.names, ", ") + " " + flag.value;
    text += fmt::format("  {:<24}{} {}\n", form,
                        form.size() > 24 ? "\n" + std::string(26, ' ') : "", flag.help);
  }
  return text + "\nExample:\n  " + command.example + "\n";
}

}  // namespace beo::cli
