// CLI11 parses the flags. It never sees operands, which must arrive byte for byte, nor mpirun's
// one-dash spellings, which it would take for clusters of letters.
#include "cli/flags/parse.h"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "lib/base/text.h"

namespace beo::cli {
namespace {

std::string standard(const std::string& name) {
  return name.size() > 2 && name[1] != '-' ? "-" + name : name;
}

const Flag* find_flag(const Command& command, const std::string& name) {
  const auto found = std::ranges::find_if(command.flags, [&](const Flag& flag) {
    return std::ranges::count(flag.names, standard(name), standard) > 0;
  });
  return found == command.flags.end() ? nullptr : &*found;
}

Error wrong_call(const Command& command, const std::string& cause) {
  return usage_error(cause, "beoctl " + command.name + " --help");
}

Error unknown_flag(const Command& command, const std::string& word) {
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

// The flag in `word` whose value is the next word, if any. Throws if it is no flag of the command.
const Flag* awaits_value(const Command& command, std::string& word) {
  const std::string name = word.substr(0, word.find('='));
  if (const Flag* const flag = find_flag(command, name); flag != nullptr && name.size() > 2) {
    if (name != word && (flag->value.empty() || word.size() == name.size() + 1)) {
      throw wrong_call(command,
                       name + (flag->value.empty() ? " takes no value" : " needs a value"));
    }
    const bool has_value = name != word;
    word = standard(name) + word.substr(name.size());
    return flag->value.empty() || has_value ? nullptr : flag;
  }
  for (size_t i = 1; i < word.size(); ++i) {  // a cluster such as -dl or -n4
    const Flag* const flag = find_flag(command, {'-', word[i]});
    const std::string rest = word.substr(i + 1);
    // Otherwise a misspelt -hostfle or -ppm would be read as a letter and its value.
    const bool plausible =
        flag != nullptr &&
        (flag->value.empty() || rest.empty() || std::isalpha(rest[0]) == 0 ||
         !std::ranges::all_of(rest, [](char it) { return std::islower(it) != 0 || it == '-'; }));
    if (!plausible) throw unknown_flag(command, name);
    if (!flag->value.empty()) return rest.empty() ? flag : nullptr;
  }
  return nullptr;
}

struct Sorted {
  std::vector<std::string> flags;
  std::vector<std::string> operands;
  bool wants_help = false;
};

Sorted sort_words(const Command& command, std::span<const std::string> words) {
  Sorted sorted;
  bool flags_ended = false;
  for (size_t i = 0; i < words.size() && !sorted.wants_help; ++i) {
    std::string word = words[i];
    if (flags_ended || word.size() < 2 || word[0] != '-') {
      sorted.operands.push_back(std::move(word));
      flags_ended = flags_ended || command.takes_a_program();
    } else if (word == "--") {
      flags_ended = true;
    } else if (word == "-h" || word == "--help" || word == "-help") {
      sorted.wants_help = true;
    } else {
      const Flag* const flag = awaits_value(command, word);
      if (flag != nullptr && (i + 1 == words.size() || words[i + 1].empty())) {
        throw wrong_call(command, fmt::format("{} needs a value: {}", words[i], flag->value));
      }
      sorted.flags.push_back(std::move(word));
      if (flag != nullptr) sorted.flags.push_back(words[++i]);
    }
  }
  return sorted;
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
  Sorted sorted = sort_words(command, words);
  if (sorted.wants_help) return std::nullopt;
  check_operands(command, sorted.operands);

  CLI::App app;
  std::map<std::string, const CLI::Option*> options;
  for (const Flag& flag : command.flags) {
    std::vector<std::string> names;
    std::ranges::transform(flag.names, std::back_inserter(names), standard);
    options[flag.names[0]] = flag.value.empty()
                                 ? app.add_flag(join(names, ","))
                                 : app.add_option(join(names, ","))->expected(1)->take_all();
  }
  std::ranges::reverse(sorted.flags);
  try {
    app.parse(sorted.flags);
  } catch (const CLI::ParseError& error) {
    throw wrong_call(command, printable(error.what()));
  }
  Arguments arguments{{}, std::move(sorted.operands)};
  for (const auto& [key, option] : options) {
    if (option->count() > 0) arguments.flags[key] = option->results();
  }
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
