#pragma once

#include <string>
#include <vector>

#include "lib/base/error.h"
#include "lib/wire/job.pb.h"
#include "lib/wire/task_id.h"

namespace beo::wire {

// From its allocation to its end, as users understand the word.
[[nodiscard]] inline bool is_running(JobState state) {
  return state == STARTING || state == RUNNING || state == COMPLETING || state == STOPPING;
}
[[nodiscard]] inline bool is_running(const Job& job) { return is_running(job.state()); }

[[nodiscard]] inline bool has_ended(const Job& job) {
  return job.state() != QUEUED && !is_running(job);
}

[[nodiscard]] inline std::string state_word(JobState state) {
  std::string name = JobState_Name(is_running(state) ? RUNNING : state);
  for (char& letter : name) letter = static_cast<char>(std::tolower(letter));
  return name;
}

// The path of -o. In its last name, "%j" stands for the id and "%%" for "%".
[[nodiscard]] inline std::string with_job_id(std::string path, uint64_t id) {
  for (size_t at = path.rfind('/') + 1; (at = path.find('%', at)) != std::string::npos; ++at) {
    if (path[at + 1] == '%')
      path.erase(at, 1);
    else if (path[at + 1] == 'j')
      path.replace(at, 2, std::to_string(id));
  }
  return path;
}

[[nodiscard]] inline bool wants_gpus(const Demand& demand) {
  return demand.gpus_per_rank() != 0 || demand.gpus_per_node() != 0;
}

// What each rank of the job runs: one command, or with --mpmd several.
[[nodiscard]] inline Command command_of(const JobSpec& spec, uint32_t rank) {
  Command command = spec.command();
  for (const Section& section : spec.sections()) {
    *command.mutable_argv() = section.argv();
    if (rank < section.ranks()) break;
    rank -= section.ranks();
  }
  return command;
}

// Whether its steps start MPI's ranks themselves.
[[nodiscard]] inline bool serves_pmi(const JobSpec& spec) {
  return !spec.mpi().empty() && !spec.is_script();
}

// Whether its one process is an mpirun that the user has asked for.
[[nodiscard]] inline bool runs_mpirun(const JobSpec& spec) {
  return !spec.mpi().empty() && spec.is_script();
}

// In the order of the placement, which for an exec is that of its ranks.
[[nodiscard]] inline std::vector<std::string> node_names(const Job& job) {
  std::vector<std::string> names;
  for (const NodePlace& place : job.placement().nodes()) names.push_back(place.node());
  return names;
}

// What one node of an exec counts for, as an exit code.
[[nodiscard]] inline int exec_code(const RankExit& exit) {
  if (exit.timed_out()) return exit_code::timeout;
  return exit.signal() != 0 ? exit_code::signal_base + exit.signal() : exit.exit_code();
}

// Empty if there is no such rank.
[[nodiscard]] inline std::string node_of_rank(const Placement& placement, uint32_t rank) {
  for (const NodePlace& place : placement.nodes()) {
    for (const RankPlace& placed : place.ranks()) {
      if (placed.rank() == rank) return place.node();
    }
  }
  return "";
}

// Its processes may be MPI ranks, of a step or of an mpirun.
[[nodiscard]] inline bool may_run_mpi(const JobSpec& spec) {
  return !spec.mpi().empty() || spec.is_script();
}

}  // namespace beo::wire
