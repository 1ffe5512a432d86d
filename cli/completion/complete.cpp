#include "cli/completion/complete.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "cli/catalogue.h"
#include "cli/command.h"
#include "lib/base/text.h"
#include "lib/client/head.h"
#include "lib/client/words.h"
#include "lib/wire/task_id.h"

namespace beo::cli {
namespace {

// What could come next on a command line, judged by the commands' records alone.
struct Candidate {
  std::string word;
  std::string about;
};

struct CompletionContext {
  enum class Kind { words, files, folders, programs, machines, node, nodes, job, jobs };

  Kind kind = Kind::words;
  std::string word;  // the one being typed, without its quotes
  size_t kept = 0;   // so much of it, as "--job=" or "node1,", stays before any candidate
  std::vector<Candidate> candidates;  // for `words`
  bool has_head = false;              // --head was given
};

using Typed = std::span<const std::string>;

// As a shell would, without expanding anything. The last word may be empty.
std::vector<std::string> shell_words(std::string_view line) {
  std::vector<std::string> words(1);
  char quote = 0;
  bool is_in_word = false;
  for (size_t i = 0; i < line.size(); ++i) {
    const char letter = line[i];
    if (quote == 0 && std::isspace(static_cast<unsigned char>(letter)) != 0) {
      if (std::exchange(is_in_word, false)) words.emplace_back();
      continue;
    }
    is_in_word = true;
    if (letter == '\\' && quote != '\'') {
      if (++i < line.size()) words.back() += line[i];
    } else if ((letter == '"' || letter == '\'') && (quote == 0 || quote == letter)) {
      quote = quote == 0 ? letter : '\0';
    } else {
      words.back() += letter;
    }
  }
  return words;
}

// `form` is how the help writes the value: "HOSTS", "[JOB]", "core|none".
void offer_for_value(std::string_view form, CompletionContext& context) {
  using enum CompletionContext::Kind;
  static const std::map<std::string_view, CompletionContext::Kind> kinds = {
      {"HOST", node},   {"HOSTS", nodes},      {"JOB", job},
      {"JOBS", jobs},   {"FILE", files},       {"PATH", files},
      {"DIR", folders}, {"PROGRAM", programs}, {"COMMAND", programs}};
  if (form.starts_with('[')) form.remove_prefix(1);
  form = form.substr(0, form.find_first_of(" .]"));
  if (form == "SIGNAL") form = "HUP|INT|QUIT|KILL|USR1|USR2|TERM|CONT|STOP";
  if (kinds.contains(form)) {
    context.kind = kinds.at(form);
  } else if (form.ends_with("|PATH") && context.word.find('/') != std::string::npos) {
    context.kind = files;
  } else if (form.find('|') != std::string_view::npos) {
    for (const auto choice : split(form, '|')) {
      if (choice != "N" && choice != "PATH") context.candidates.push_back({std::string(choice)});
    }
  }
  const size_t comma = context.word.rfind(',');
  if ((context.kind == nodes || context.kind == jobs) && comma != std::string::npos)
    context.kept = comma + 1;
}

const Flag* flag_named(const Command& command, const std::string& name) {
  const auto found = std::ranges::find_if(
      command.flags, [&](const Flag& flag) { return std::ranges::count(flag.names, name) > 0; });
  return found == command.flags.end() ? nullptr : &*found;
}

void offer_for_flag(const Command& command, CompletionContext& context) {
  const size_t equals = context.word.find('=');
  if (equals != std::string::npos) {
    context.kept = equals + 1;
    if (const Flag* const flag = flag_named(command, context.word.substr(0, equals)))
      offer_for_value(flag->value, context);
    return;
  }
  for (const Flag& flag : command.flags) {
    for (const std::string& name : flag.names) context.candidates.push_back({name, flag.help});
  }
  context.candidates.push_back({"--help", "show the help"});
}

void offer_in_command(const Command& command, Typed before, CompletionContext& context) {
  size_t operands = 0;
  bool flags_ended = false;
  for (size_t i = 0; i < before.size(); ++i) {
    if (flags_ended || !before[i].starts_with('-')) {
      ++operands;
      flags_ended = flags_ended || command.takes_a_program();
      continue;
    }
    flags_ended = before[i] == "--";
    const Flag* const flag = flag_named(command, before[i]);
    if (flag != nullptr && !flag->value.empty() && ++i == before.size())
      return offer_for_value(flag->value, context);
  }
  const bool takes_more = command.operands.find("...") != std::string::npos ||
                          (!command.operands.empty() && operands == 0);
  if (!flags_ended && (context.word.starts_with('-') || !takes_more)) {
    offer_for_flag(command, context);
  } else if (command.takes_a_program() && operands > 0) {
    context.kind = CompletionContext::Kind::files;
  } else if (command.name == "node add") {
    context.kind = CompletionContext::Kind::machines;
  } else if (takes_more) {
    offer_for_value(command.operands, context);
  }
}

void offer_for_command(const std::vector<Command>& commands, const std::string& start,
                       CompletionContext& context) {
  for (const Command& command : commands) {
    if (!command.name.starts_with(start)) continue;
    const std::string rest = command.name.substr(start.size());
    const std::string word = rest.substr(0, rest.find(' '));
    if (std::ranges::count(context.candidates, word, &Candidate::word) == 0)
      context.candidates.push_back({word, word == rest ? first_line(command.summary) : ""});
  }
  if (!start.empty() || !context.word.starts_with('-')) return;
  context.candidates = {{"--head", "send the command to that machine"},
                        {"--help", "list the commands"},
                        {"--version", "print the version"}};
}

// `line` starts with the program's name and ends at the cursor.
CompletionContext context_of(const std::vector<Command>& commands, std::string_view line) {
  const std::vector<std::string> words = shell_words(line);
  CompletionContext context{.word = words.back()};
  if (words.size() < 2) return context;
  Typed before = Typed(words).subspan(1, words.size() - 2);
  if (!before.empty() && before[0].starts_with("--head")) {
    context.has_head = true;
    const size_t length = before[0] == "--head" ? 2 : 1;
    if (before.size() < length) return {CompletionContext::Kind::machines, context.word};
    before = before.subspan(length);
  }
  if (!before.empty() && before[0] == "help") before = before.subspan(1);
  std::string name;
  for (size_t i = 0; i < before.size(); name += ' ') {
    name += before[i++];
    const auto command = std::ranges::find(commands, name, &Command::name);
    if (command == commands.end()) continue;
    offer_in_command(*command, before.subspan(i), context);
    return context;
  }
  offer_for_command(commands, name, context);
  return context;
}

constexpr Millis patience_at_a_prompt{1000};

// A key press starts no daemon, and logs in nowhere.
wire::Overview look_at_cluster(client::Head& head) {
  auto controller = head.connect_if_running();
  if (!controller) return {};
  wire::Request request;
  request.mutable_subscribe();
  controller->send(request);
  return controller->await(Clock::now() + patience_at_a_prompt).value_or(wire::Reply()).overview();
}

void add_jobs(const wire::Overview& cluster, CompletionContext& context) {
  std::set<std::string> names;
  for (const auto* jobs : {&cluster.active(), &cluster.finished().jobs()}) {
    for (const wire::Job& job : *jobs) {
      context.candidates.push_back({wire::job_label(job.id()), job.name() + ", " + state_of(job)});
      if (names.insert(job.name()).second)
        context.candidates.push_back({job.name(), "job " + wire::job_label(job.id())});
    }
  }
  if (!names.empty()) context.candidates.push_back({"last", "the newest job"});
}

void add_from_cluster(CompletionContext& context) try {
  client::Head head;
  const wire::Overview cluster = look_at_cluster(head);
  if (context.kind == CompletionContext::Kind::job || context.kind == CompletionContext::Kind::jobs)
    return add_jobs(cluster, context);
  for (const wire::NodeInfo& node : cluster.nodes())
    context.candidates.push_back({node.record().name(), state_of(node)});
  if (context.kind == CompletionContext::Kind::node || cluster.nodes().empty() ||
      client::Head::config_hangs())
    return;
  for (const auto& [name, hosts] : head.config().groups)
    context.candidates.push_back({"@" + name, fold_hosts(hosts)});
} catch (const Error&) {
  return;  // the command itself will say what is wrong
}

std::string_view finder_of(CompletionContext::Kind kind) {
  using enum CompletionContext::Kind;
  if (kind == files) return "files";
  if (kind == folders) return "folders";
  if (kind == programs) return "programs";
  return kind == machines ? "machines" : "words";
}

}  // namespace

std::string complete(const std::string& line) {
  CompletionContext context = context_of(all_commands(), line);
  if (context.kind >= CompletionContext::Kind::node && !context.has_head) add_from_cluster(context);
  std::string text = std::string(finder_of(context.kind)) + "\n" + printable(context.word) + "\n";
  for (const Candidate& candidate : context.candidates) {
    const std::string word = context.word.substr(0, context.kept) + candidate.word;
    if (word.starts_with(context.word) && printable(word) == word)
      text += word + "\t" + printable(candidate.about) + "\n";
  }
  return text;
}

}  // namespace beo::cli
