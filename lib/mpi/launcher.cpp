#include "lib/mpi/launcher.h"

#include <algorithm>

#include "lib/mpi/hydra.h"
#include "lib/mpi/open_mpi.h"

namespace beo::launcher {

std::vector<std::string> command(const wire::JobSpec& job, uint32_t ranks) {
  std::vector<std::string> words{job.mpi()};
  words.insert(words.end(), job.mpi_arguments().begin(), job.mpi_arguments().end());
  const auto add = [&](uint32_t count, const auto& argv) {
    words.insert(words.end(), {"-n", std::to_string(count)});
    words.insert(words.end(), argv.begin(), argv.end());
  };
  if (job.sections().empty()) add(ranks, job.command().argv());
  for (const wire::Section& section : job.sections()) {
    if (&section != &job.sections(0)) words.emplace_back(":");
    add(section.ranks(), section.argv());
  }
  return words;
}

std::optional<ProxyCall> parse_launch(std::span<const std::string> words,
                                      const wire::Placement& placement) {
  auto call = open_mpi::parse_launch(words, placement);
  return call ? call : hydra::parse_launch(words);
}

const wire::NodePlace& place_here(const wire::StepSpec& step) {
  const auto& held = step.launches().nodes();
  const auto here = std::ranges::find(held, step.place().node(), &wire::NodePlace::node);
  return here == held.end() ? wire::NodePlace::default_instance() : *here;
}

}  // namespace beo::launcher
