// `beo-manual SAMPLE FOLDER` writes, during the build, the files that are made from the source: man
// pages and systemd units. SAMPLE is the commented configuration.
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

#include "cli/catalogue.h"
#include "cli/command.h"
#include "lib/base/os/files.h"
#include "lib/base/text.h"
#include "lib/base/version.h"
#include "lib/install/boot_units.h"

namespace beo::cli {
namespace {

// So that what is copied from a page can be typed.
std::string roff(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (letter == '.' && (escaped.empty() || escaped.back() == '\n')) escaped += "\\&";
    escaped += letter == '\\'   ? "\\e"
               : letter == '-'  ? "\\-"
               : letter == '\'' ? "\\(aq"
               : letter == '"'  ? "\\(dq"
               : letter == '`'  ? "\\(ga"
               : letter == '~'  ? "\\(ti"
                                : std::string(1, letter);
  }
  return escaped;
}

std::string page_top(std::string name, int section, std::string purpose) {
  if (purpose.ends_with('.')) purpose.pop_back();
  purpose[0] = static_cast<char>(std::tolower(purpose[0]));
  const std::string name_line = roff(name) + " \\- " + roff(purpose);
  std::ranges::transform(name, name.begin(), [](unsigned char it) { return std::toupper(it); });
  return fmt::format(".TH {} {} \"\" \"beoctl {}\"\n.nh\n.ad l\n.SH NAME\n{}\n", roff(name),
                     section, version(), name_line);
}

std::string roff_item(std::string_view term, std::string_view meaning) {
  return fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(term), roff(meaning));
}

std::string roff_example(std::string_view text) { return ".EX\n" + roff(text) + "\n.EE\n"; }

std::string job_exit_codes() {
  return "That of the first rank that failed, or 128 plus its signal, or:\n" +
         roff_item("75", "The client detached, and the job goes on.") +
         roff_item("124", "The job reached its time limit.") +
         roff_item("125", "beoctl refused the job or lost it, or the call was wrong.") +
         roff_item("126, 127", "The program cannot be run, or was not found.") +
         roff_item("130", "The job was cancelled.");
}

constexpr std::string_view plain_exit_codes =
    "0 for success, 1 for a failure, 2 for a wrong call.\n";

// "beoctl-node-add".
std::string page_name(const Command& command) {
  std::string name = "beoctl-" + command.name;
  std::ranges::replace(name, ' ', '-');
  return name;
}

std::string command_page(const Command& command) {
  const std::string purpose = first_line(command.summary);
  std::string text = page_top(page_name(command), 1, purpose.substr(0, purpose.find(". ")));
  text += fmt::format(".SH SYNOPSIS\n\\fBbeoctl {}\\fR{}{}\n.SH DESCRIPTION\n{}\n", command.name,
                      command.flags.empty() ? "" : " [FLAGS]",
                      command.operands.empty() ? "" : " " + roff(command.operands),
                      roff(command.summary));
  if (!command.flags.empty()) text += ".SH OPTIONS\n";
  for (const Flag& flag : command.flags)
    text += roff_item(trim(join(flag.names, ", ") + " " + flag.value), flag.help);
  text += ".SH EXIT STATUS\n";
  text += command.name == "exec"     ? "The highest code of any node; 125 if one gave no result.\n"
          : command.stands_for_a_job ? job_exit_codes()
                                     : std::string(plain_exit_codes);
  return text + ".SH EXAMPLE\n" + roff_example(command.example) + ".SH SEE ALSO\n.BR beoctl (1)\n";
}

std::string main_page(const std::vector<Command>& commands) {
  std::string text = page_top("beoctl", 1, std::string(what_beoctl_does));
  text +=
      ".SH SYNOPSIS\n\\fBbeoctl\\fR [\\fB\\-\\-head\\fR [USER@]HOST] COMMAND [FLAGS] ...\n"
      ".SH DESCRIPTION\n" +
      roff(
          "beoctl counts the cores, writes the machinefile, starts the ranks, and keeps the job "
          "running "
          "when the connection drops. Any command starts the daemons that it needs.") +
      "\n.PP\n" +
      roff("HOSTS is a list such as node[1-4,7],gpu1,@group. JOB is an id, a name or `last`.") +
      "\n.SH COMMANDS\n";
  for (const Command& command : commands)
    text += fmt::format(".TP\n.BR {} (1)\n{}\n", roff(page_name(command)),
                        roff(first_line(command.summary)));
  return text + ".SH ENVIRONMENT\n" +
         roff_item("BEO_HEAD", "As --head: send each command to that machine over SSH.") +
         roff_item("BEO_CONFIG", "The configuration file.") +
         roff_item("BEO_STATE_DIR", "Another state folder, which gives a separate cluster.") +
         ".SH EXAMPLE\n" +
         roff_example("beoctl node add 'node[1-3]'\nbeoctl doctor\nbeoctl run -np 11 ./ring") +
         ".SH SEE ALSO\n.BR beo.toml (5),\n.BR mpirun (1)\n.PP\n"
         "The manual is installed in share/doc/beoctl; start with README.md.\n";
}

// `sample` is the commented configuration.
std::string config_page(std::string_view sample) {
  return page_top("beo.toml", 5, "Configuration of beoctl") + ".SH DESCRIPTION\n" +
         roff(
             "On the head, beoctl reads the file that BEO_CONFIG names, else "
             "~/.config/beo/beo.toml, else /etc/beo/beo.toml. Files are not merged.") +
         "\n.SH KEYS\n" + roff_example(trim(sample)) + ".SH SEE ALSO\n.BR beoctl (1)\n";
}

}  // namespace
}  // namespace beo::cli

int main(int argc, char** argv) try {
  using namespace beo;
  if (argc != 3) throw usage_error("usage: beo-manual SAMPLE FOLDER");
  const std::string folder = argv[2];
  remove_tree(folder);
  const auto write = [&](const std::string& name, const std::string& text) {
    make_folders(parent_of(folder + "/" + name));
    replace_file(folder + "/" + name, text, 0644);
  };
  const std::vector<cli::Command> commands = cli::all_commands();
  for (const cli::Command& command : commands)
    write("man/man1/" + cli::page_name(command) + ".1", cli::command_page(command));
  write("man/man5/beo.toml.5", cli::config_page(read_file(argv[1])));
  write("units/beo-controller.service", packaged_controller_unit());
  write("units/beo-agent.service", packaged_agent_unit());
  write("man/man1/beoctl.1", cli::main_page(commands));
  return 0;
} catch (const std::exception& error) {
  fprintf(stderr, "beo-manual: %s\n", error.what());
  return 1;
}
