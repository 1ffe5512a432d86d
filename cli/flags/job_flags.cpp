#include "cli/flags/job_flags.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "lib/base/text.h"
#include "lib/schedule/place.h"
#include "lib/schedule/tasks.h"

namespace beo::cli {
namespace {

constexpr std::array<std::pair<const char*, const char*>, 9> contradictions{
    {{"--mpi", "--no-mpi"},
     {"--mpi-arg", "--no-mpi"},
     {"--script", "--mpmd"},
     {"--script", "--mpi"},
     {"--script", "--mpi-arg"},
     {"--script", "--no-mpi"},
     {"--pty", "--array"},
     {"--pty", "--restart"},
     {"--mpmd", "--pty"}}};

uint32_t restarts_from(const Arguments& arguments) {
  const std::string text = arguments.text("--restart").value_or("0");
  if (text == "always") return UINT32_MAX;
  const int64_t count = parse_integer(text).value_or(-1);
  if (count < 0 || count > INT32_MAX)
    throw usage_error("--restart takes a number or always, not " + printable(text));
  return count;
}

// "a x : -np 3 b y". The first count is that of -np, and one that is missing is 1, as for mpirun.
void add_sections(wire::JobSpec& spec, std::span<const std::string> words) {
  uint64_t total = 0;
  for (int64_t ranks = std::max(1U, spec.demand().ranks());; ranks = 1) {
    if (total != 0 && words.size() > 1 && (words[0] == "-np" || words[0] == "-n")) {
      ranks = parse_integer(words[1]).value_or(0);
      words = words.subspan(2);
    }
    const auto colon = std::ranges::find(words, ":");
    if (ranks < 1 || ranks > max_ranks || colon == words.begin() || words[0].starts_with('-')) {
      throw usage_error("with --mpmd, each : is followed by [-np N] PROGRAM [ARG...]",
                        "for example: beoctl run --mpmd -np 1 ./server : -np 4 ./worker");
    }
    wire::Section& section = *spec.add_sections();
    section.set_ranks(ranks);
    section.mutable_argv()->Assign(words.begin(), colon);
    total += ranks;
    if (colon == words.end()) break;
    words = {colon + 1, words.end()};
  }
  spec.mutable_demand()->set_ranks(std::min<uint64_t>(total, UINT32_MAX));
}

}  // namespace

std::vector<Flag> job_flags() {
  return {{{"-t", "--time"}, "DURATION", "end the job after 90s, 12h, 1-00:00:00"},
          {{"--after"}, "JOBS", "start once these have succeeded: 7, or 7,train"},
          {{"--restart"}, "N|always", "run it again after a failure, a time limit or a lost node"},
          {{"--array"}, "1-100[%8]", "one task for each BEO_ARRAY_INDEX; at most 8 at a time"},
          {{"--notify"}, "COMMAND", "run this on the head when the job has ended"},
          {{"--script"}, "", "run one copy, which calls mpirun or beoctl run on the slots"},
          {{"--mpmd"}, "", "several programs: -np 1 ./server : -np 4 ./worker"},
          {{"--no-mpi"}, "", "offer the program no MPI (default: one rank)"},
          {{"--mpi"}, "mpich|openmpi|PATH", "name the MPI; with the path of an mpirun, run that"},
          {{"--mpi-arg"}, "OPTION", "run the real mpirun, with this option"}};
}

void apply_job_flags(wire::JobSpec& spec, const Arguments& arguments) {
  for (const auto& [one, other] : contradictions) {
    if (arguments.has(one) && arguments.has(other))
      throw usage_error(fmt::format("{} and {} contradict each other", one, other));
  }
  spec.set_time_limit_ms(arguments.duration("-t").value_or(Millis(0)).count());
  spec.set_restarts(restarts_from(arguments));
  spec.set_notify(arguments.text("--notify").value_or(""));
  spec.set_is_script(arguments.has("--script"));
  for (const std::string& list : arguments.all("--after")) {
    for (const auto job : split(list, ',')) {
      if (job.empty()) throw usage_error("--after takes jobs, not " + printable(list));
      spec.add_after(std::string(job));
    }
  }
  if (const auto tasks = arguments.text("--array")) *spec.mutable_array() = parse_array(*tasks);
  if (arguments.has("--mpmd")) add_sections(spec, arguments.operands);
  // An option may come with its values; any other word stays whole.
  for (const std::string& word : arguments.all("--mpi-arg")) {
    for (const auto part :
         word.starts_with('-') ? split_words(word) : std::vector<std::string_view>{word})
      spec.add_mpi_arguments(std::string(part));
  }
  wire::Demand& demand = *spec.mutable_demand();
  if ((arguments.has("--no-mpi") || arguments.has("--pty") || spec.has_array()) &&
      demand.ranks() == 0 && demand.ranks_per_node() == 0 && demand.layout().empty())
    demand.set_ranks(std::max(1U, demand.nodes()));
}

}  // namespace beo::cli
