#include "cli/launch/caller.h"
#include "cli/launch/launch.h"
#include "lib/base/os/environment.h"

namespace beo::cli {
namespace {

int shell(const Arguments& arguments) {
  client::Head head;
  wire::JobSpec spec;
  spec.set_name("shell");
  wire::Describe query;
  query.set_config(true);
  query.set_directory(arguments.text("-D").value_or("."));
  const wire::Command login = callers_login(query, head).command();
  const std::string program = Environment(login.environment()).get("SHELL").value_or("");
  *spec.mutable_command() = with_program(login, {program.empty() ? "/bin/sh" : program, "-l"}, {});
  spec.mutable_demand()->set_ranks(1);
  spec.mutable_demand()->add_include(arguments.operands[0]);
  spec.mutable_demand()->set_takes_no_slot(true);
  spec.mutable_stdio()->set_interactive(true);
  return launch(head, std::move(spec), arguments);
}

}  // namespace

Command shell_command() {
  return {"shell",
          "HOST",
          "Open a shell on a node, in a session that can be left and attached again.\n"
          "It takes no slot, and works on a drained node.",
          "beoctl shell node2",
          {{{"-D"}, "DIR", "start in this directory instead of the current one"}},
          shell,
          true};
}

}  // namespace beo::cli
