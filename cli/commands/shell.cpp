#include "cli/caller.h"
#include "cli/launch.h"
#include "lib/base/process.h"

namespace beo::cli {
namespace {

int shell(const Arguments& arguments) {
  client::Head head;
  wire::JobSpec spec;
  spec.set_name("shell");
  *spec.mutable_command() = callers_command(
      {variable("SHELL").value_or("/bin/sh"), "-l"},
      as_on_nodes(absolute_path(arguments.text("-D").value_or(".")), head.config().share_paths),
      {});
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
          "Open a shell on a node, in a session that can be left and attached again.\nIt takes no "
          "slot, and works on a drained node.",
          "beoctl shell node2",
          {{{"-D"}, "DIR", "start in this directory instead of the current one"}},
          shell,
          true};
}

}  // namespace beo::cli
