
#include <filesystem>

#include "cli/flags/demand_flags.h"
#include "cli/flags/job_flags.h"
#include "cli/launch/caller.h"
#include "cli/launch/launch.h"
#include "cli/print/json.h"
#include "cli/print/print.h"
#include "lib/base/os/process.h"
#include "lib/base/text.h"
#include "lib/client/view/line_folder.h"
#include "lib/client/words.h"
#include "lib/mpi/launcher.h"
#include "lib/mpi/rank_environment.h"
#include "lib/wire/job_facts.h"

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

bool offers_mpi(const wire::JobSpec& spec, const Arguments& arguments) {
  const bool is_single_task = spec.has_array() && spec.demand().ranks() == 1;
  return !arguments.has("--no-mpi") && !spec.is_script() &&
         (!is_single_task || arguments.has("--mpi") || arguments.has("--mpi-arg"));
}

// As mpirun does. In a script it is left to each mpirun that the script calls.
void heed_mpiexec_timeout(wire::JobSpec& spec) {
  const std::string text =
      Environment(spec.command().environment()).get("MPIEXEC_TIMEOUT").value_or("");
  if (trim(text).empty()) return;
  const auto seconds = parse_integer(trim(text));
  if (!seconds || *seconds > INT32_MAX) {
    throw usage_error("MPIEXEC_TIMEOUT must be a number of seconds, not " + printable(text),
                      "unset it, or give the time limit with -t");
  }
  spec.set_time_limit_ms(std::max<int64_t>(0, *seconds) * 1000);
}

void run_under_mpirun(wire::JobSpec& spec, const Arguments& arguments) {
  const std::string fix = "leave out --mpi-arg and the path of mpirun";
  if (spec.stdio().interactive()) throw usage_error("mpirun cannot give a rank a terminal", fix);
  if (arguments.has("-l")) {
    throw usage_error("-l cannot tell the ranks of mpirun apart",
                      "use --mpi-arg=-prepend-rank, or Open MPI's --mpi-arg=--tag-output");
  }
  if (spec.sections().empty() && std::ranges::count(spec.command().argv(), ":") > 0)
    throw usage_error("mpirun cannot pass a bare : on to a program", "add --mpmd, or " + fix);
  spec.set_is_script(true);
}

wire::JobSpec spec_from(const Arguments& arguments, client::Head& head) {
  wire::JobSpec spec;
  spec.set_name(job_name(arguments));
  *spec.mutable_demand() = demand_from(arguments, head);
  apply_job_flags(spec, arguments);
  spec.set_skip_checks(arguments.has("--no-check"));
  spec.mutable_stdio()->set_interactive(arguments.has("--pty"));
  wire::Describe query;
  query.set_config(true);
  query.set_is_script(spec.is_script());
  query.set_directory(arguments.text("-D").value_or("."));
  query.mutable_argv()->Assign(arguments.operands.begin(), arguments.operands.end());
  for (auto& entry : given_variables(arguments.all("-e"))) query.add_variables(std::move(entry));
  if (offers_mpi(spec, arguments)) query.set_mpi(arguments.text("--mpi").value_or("auto"));
  query.set_is_detached(arguments.has("-d"));
  query.set_needs_mpirun(arguments.has("--mpi-arg"));
  const wire::Login login = callers_login(query, head);
  *spec.mutable_command() = with_program(login.command(), arguments.operands, arguments.all("-e"));
  if (!arguments.has("-t") && !spec.is_script()) heed_mpiexec_timeout(spec);
  spec.mutable_stdio()->set_is_static(login.is_static());
  spec.set_mpi(login.mpi());
  spec.set_may_use_pmix(login.may_use_pmix());
  if (login.runs_mpirun()) run_under_mpirun(spec, arguments);
  spec.set_open_mpi_has_interfaces(
      login.open_mpi_has_interfaces() ||
      std::ranges::count(spec.mpi_arguments(), "btl_tcp_if_exclude") > 0 ||
      std::ranges::count(spec.mpi_arguments(), "btl_tcp_if_include") > 0);
  if (spec.is_script()) spec.set_beoctl(login.beoctl());
  return spec;
}

std::string describe_plan(const wire::Job& job, const wire::JobSpec& spec) {
  Table table({"NODE", "RANKS", "CPUS", "GPUS"});
  for (const auto& place : job.placement().nodes()) {
    std::set<uint32_t> ranks;
    std::set<uint32_t> cpus;
    for (const auto& rank : place.ranks()) {
      ranks.insert(rank.rank());
      cpus.insert(rank.cpus().begin(), rank.cpus().end());
    }
    table.add({place.node(), client::fold_numbers(ranks),
               cpus.empty() ? "not bound" : client::fold_numbers(cpus),
               place.gpus().empty() ? "" : std::to_string(place.gpus_size())});
  }
  std::string text = table.render() + "\nmachinefile:\n" + job.machinefile() + "\n";
  if (wire::runs_mpirun(spec)) {
    text += "launcher:  " + printable(join(launcher::command(spec, job.placement().ranks()), " ")) +
            "\n";
  } else if (spec.mpi().starts_with('/')) {
    text += "library:   " + printable(spec.mpi()) + "\n";
  }
  return text + "directory: " + printable(job.directory()) +
         "\ncommand:   " + printable(command_line(job)) + "\n";
}

int dry_run(client::Head& head, const wire::JobSpec& spec, bool json) {
  wire::Request request;
  *request.mutable_plan() = spec;
  // Inside a script, the plan is for its slots.
  request.mutable_plan()->set_calling_step(variable(step_variable).value_or(""));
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
  head.only_read(arguments.has("--dry-run"));
  wire::JobSpec spec = spec_from(arguments, head);
  if (arguments.has("--dry-run")) return dry_run(head, spec, arguments.has("--json"));
  return launch(head, std::move(spec), arguments);
}

}  // namespace

Command run_command() {
  std::vector<Flag> flags = demand_flags();
  std::ranges::copy(launch_flags(), std::back_inserter(flags));
  std::ranges::copy(job_flags(), std::back_inserter(flags));
  flags.insert(flags.end(),
               {{{"-J", "--name"}, "NAME", "name the job (default: the program's name)"},
                {{"-D", "-wdir"}, "DIR", "run in this directory"},
                {{"-e", "--env"}, "NAME=VALUE", "set a variable"},
                {{"--pty"}, "", "give rank 0 this terminal, for full-screen programs"},
                {{"--no-check"}, "", "skip the checks before the launch"},
                {{"--dry-run"}, "", "show placement, machinefile and command"},
                {{"--json"}, "", "with --dry-run, print JSON"}});
  return {"run",
          "PROGRAM [ARG...]",
          "Start a job and show its output.\n"
          "Ctrl-C cancels it. Ctrl-\\ or a lost connection leaves it running.",
          "beoctl run -np 11 th mlaunch.lua",
          flags,
          run,
          true};
}

}  // namespace beo::cli
