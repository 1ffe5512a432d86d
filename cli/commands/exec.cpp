#include "cli/exec/launch_exec.h"
#include "cli/flags/host_flags.h"
#include "cli/launch/caller.h"
#include "lib/base/os/environment.h"
#include "lib/base/text.h"
#include "lib/schedule/place.h"

namespace beo::cli {
namespace {

// The rest may lead to the share, or be wrong for a node that is being mended.
bool is_for_every_login(const std::string& name) {
  return name == "HOME" || name == "USER" || name == "LOGNAME" || name == "SHELL" ||
         name == "LANG" || name.starts_with("LC_");
}

wire::Command shell_call(const Arguments& arguments, client::Head& head) {
  wire::Command command = login_despite_hangs(arguments.text("-D").value_or(""), head);
  Environment environment(command.environment());
  environment.remove_names_if(std::not_fn(is_for_every_login));
  set_environment(command, environment);
  return with_program(
      std::move(command),
      {"bash", arguments.has("--login") ? "-lc" : "-c", "--", join(arguments.operands, " ")}, {});
}

int exec(const Arguments& arguments) {
  if (arguments.has("-l") + arguments.has("--diff") + arguments.has("--json") +
          arguments.has("-d") >
      1)
    throw usage_error("give only one of -l, --diff, --json and -d");
  client::Head head;
  wire::JobSpec spec;
  spec.set_name("exec");
  spec.set_time_limit_ms(arguments.duration("--timeout").value_or(Millis(0)).count());
  wire::Exec& how = *spec.mutable_exec();
  how.set_fanout(arguments.number("--fanout", 1, max_ranks).value_or(0));
  how.set_sudo(arguments.has("--sudo"));
  for (auto& entry : given_variables(arguments.all("-e"))) how.add_variables(std::move(entry));
  wire::Demand& demand = *spec.mutable_demand() = on_every_node(arguments, head);
  demand.set_takes_no_slot(true);
  *spec.mutable_command() = shell_call(arguments, head);
  return launch_exec(head, std::move(spec), arguments);
}

}  // namespace

Command exec_command() {
  return {"exec",
          "COMMAND...",
          "Run a shell command on every node, and show equal output once.\n"
          "It starts in the home directory, as with ssh. "
          "Ctrl-\\ or a lost connection leaves it running.",
          "beoctl exec --sudo apt-get -y install mpich",
          {{{"-w"}, "HOSTS", "only on these nodes"},
           {{"-x"}, "HOSTS", "not on these"},
           {{"-l", "--label"}, "", "print lines as they come, each after its node's name"},
           {{"--diff"}, "", "show how the odd nodes differ from the rest"},
           json_flag(),
           {{"--sudo"}, "", "run it as root; asks for the password once"},
           {{"--login"}, "", "read ~/.profile first"},
           {{"--fanout"}, "N", "at most N nodes at a time; 1 if it writes to the share"},
           {{"--timeout", "-t"}, "DURATION", "end it on a node that takes longer: 90s, 2h"},
           {{"-D"}, "DIR", "start in this directory"},
           {{"-e", "--env"}, "NAME=VALUE", "set a variable"},
           {{"-d", "--detach"}, "", "print the job's id and return at once"}},
          exec,
          true};
}

}  // namespace beo::cli
