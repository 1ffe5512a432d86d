#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "cli/caller.h"
#include "cli/demand_flags.h"
#include "cli/json.h"
#include "cli/launch.h"
#include "cli/print.h"
#include "lib/base/files.h"
#include "lib/base/process.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/client/line_folder.h"
#include "lib/client/words.h"
#include "lib/mpi/hydra.h"

namespace beo::cli {
namespace {

std::string job_name(const Arguments& arguments) {
  const auto name = arguments.text("-J");
  if (!name) return std::filesystem::path(arguments.operands[0]).filename();
  if (parse_integer(*name) || *name == "last" || name->size() > 256) {
    throw usage_error("a job's name cannot be a number, 'last', or longer than 256 bytes");
  }
  return *name;
}

wire::JobSpec spec_from(const Arguments& arguments, client::Head& head) {
  wire::JobSpec spec;
  spec.set_name(job_name(arguments));
  if (arguments.has("--no-mpi") && arguments.has("--mpi"))
    throw usage_error("--mpi and --no-mpi contradict each other");
  wire::Demand& demand = *spec.mutable_demand() = demand_from(arguments, head);
  spec.set_skip_checks(arguments.has("--no-check"));
  spec.mutable_stdio()->set_interactive(arguments.has("--pty"));
  spec.set_time_limit_ms(arguments.duration("-t").value_or(Millis(0)).count());
  wire::Describe wish;
  wish.set_config(true);
  wish.set_directory(arguments.text("-D").value_or("."));
  if (!arguments.has("--no-mpi")) wish.set_mpi(arguments.text("--mpi").value_or("mpich"));
  const wire::Login login = callers_login(wish, head);
  *spec.mutable_command() = with_program(login.command(), arguments.operands, arguments.all("-e"));
  spec.set_mpirun(login.mpirun());
  if (spec.mpirun().empty() && demand.ranks() == 0 && demand.ranks_per_node() == 0 &&
      demand.layout().empty()) {
    demand.set_ranks(std::max(1U, demand.nodes()));
  }
  return spec;
}

std::string describe_plan(const wire::Job& job, const wire::JobSpec& spec) {
  Table table({"NODE", "RANKS", "CPUS"});
  for (const auto& place : job.placement().nodes()) {
    std::set<uint32_t> ranks;
    std::set<uint32_t> cpus;
    for (const auto& rank : place.ranks()) {
      ranks.insert(rank.rank());
      cpus.insert(rank.cpus().begin(), rank.cpus().end());
    }
    table.add({place.node(), client::fold_numbers(ranks),
               cpus.empty() ? "not bound" : client::fold_numbers(cpus)});
  }
  std::string text = table.render() + "\nmachinefile:\n" + job.machinefile() + "\n";
  if (!spec.mpirun().empty()) {
    text +=
        "launcher:  " +
        join(hydra::mpirun_command(spec.mpirun(), "...", "machinefile", job.placement().ranks()),
             " ") +
        "\n";
  }
  return text + "directory: " + printable(job.directory()) +
         "\ncommand:   " + printable(command_line(job)) + "\n";
}

int dry_run(client::Head& head, const wire::JobSpec& spec, bool json) {
  wire::Request request;
  *request.mutable_plan() = spec;
  const wire::Job job = head.connect().call(request).job();
  for (const auto& warning : job.placement().warnings()) say("warning: " + warning);
  if (json) {
    print(to_json(job));
  } else {
    print(job.has_placement() ? describe_plan(job, spec)
                              : "it would be queued: " + job.wait_reason() + "\n");
  }
  return 0;
}

int run(const Arguments& arguments) {
  if (arguments.has("--json") && !arguments.has("--dry-run")) {
    throw usage_error("--json goes with --dry-run, since stdout is the job's",
                      "afterwards: beoctl show --json");
  }
  client::Head head;
  wire::JobSpec spec = spec_from(arguments, head);
  if (arguments.has("--dry-run")) return dry_run(head, spec, arguments.has("--json"));
  return launch(head, std::move(spec), arguments);
}

}  // namespace

Command run_command() {
  std::vector<Flag> flags = demand_flags();
  std::ranges::copy(launch_flags(), std::back_inserter(flags));
  flags.insert(flags.end(),
               {{{"-J", "--name"}, "NAME", "name the job (default: the program's name)"},
                {{"-D", "-wdir"}, "DIR", "run in this directory"},
                {{"-e", "--env"}, "NAME=VALUE", "set a variable"},
                {{"-t", "--time"}, "DURATION", "end the job after 90s, 12h, 1-00:00:00"},
                {{"--pty"}, "", "give rank 0 this terminal, for full-screen programs"},
                {{"--no-mpi"}, "", "start the program without mpirun (default: one rank)"},
                {{"--mpi"}, "mpich|PATH", "use this MPICH"},
                {{"--no-check"}, "", "skip the checks before the launch"},
                {{"--dry-run"}, "", "show placement, machinefile and command"},
                {{"--json"}, "", "with --dry-run, print JSON"}});
  return {"run",
          "PROGRAM [ARG...]",
          "Start a job and show its output.\nCtrl-C cancels it. Ctrl-\\ or a lost connection "
          "leaves it running.",
          "beoctl run -np 11 th mlaunch.lua",
          flags,
          run,
          true};
}

}  // namespace beo::cli
