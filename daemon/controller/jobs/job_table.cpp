#include "daemon/controller/jobs/job_table.h"

#include <fmt/core.h>

#include <algorithm>

#include "lib/wire/job_facts.h"

namespace beo::controller {

const Job* JobTable::find(uint64_t id) const {
  const auto found = all.find(id);
  return found == all.end() ? nullptr : &found->second;
}

std::vector<const wire::Job*> JobTable::running() const {
  std::vector<const wire::Job*> jobs;
  for (const auto& [id, job] : all) {
    if (wire::is_running(job.record) && !wire::is_task(id)) jobs.push_back(&job.record);
  }
  return jobs;
}

std::vector<const wire::Job*> JobTable::queued(size_t most) const {
  std::vector<const wire::Job*> jobs;
  for (auto it = all.begin(); it != all.end() && jobs.size() < most; ++it) {
    if (it->second.record.state() == wire::QUEUED && !wire::is_task(it->first))
      jobs.push_back(&it->second.record);
  }
  return jobs;
}

std::vector<wire::JobProcesses> JobTable::processes() const {
  std::vector<wire::JobProcesses> processes;
  for (const auto& [id, job] : allocated) {
    for (const Step::Part& part : job->allocation->step->parts()) {
      if (part.processes && !part.is_settled()) processes.push_back(*part.processes);
    }
  }
  return processes;
}

Holdings JobTable::holdings() const {
  Holdings holdings;
  for (const auto& [id, job] : allocated) {
    if (!allocated.contains(job->allocation->within))
      hold(holdings, id, job->allocation->resources);
  }
  for (const auto& [node, steps] : strays) {
    for (const auto& [name, stray] : steps) {
      holdings[node].add(stray.place);
      if (!stray.stuck.empty())
        holdings[node].note = fmt::format("job {}: {}", wire::job_label(stray.job), stray.stuck);
    }
  }
  for (const auto& [gpu, time] : freed_gpus) holdings[gpu.first].freed_gpus.insert(gpu.second);
  return holdings;
}

std::optional<std::string> JobTable::reason_from_parent(const Job& job) const {
  if (wire::is_task(job.record.id())) {
    const wire::Outcome& of_array = all.at(wire::whole_job(job.record.id())).record.outcome();
    if (of_array.state() == wire::CANCELLED) return of_array.reason();
  }
  if (job.spec->script() == 0) return std::nullopt;
  const auto script = allocated.find(job.spec->script());
  if (script != allocated.end() && script->second->record.state() != wire::STOPPING &&
      !script->second->allocation->step->is_over())
    return std::nullopt;
  return "the job that started it is ending";
}

bool JobTable::has_follower(uint64_t job) const {
  return std::ranges::any_of(all, [&](const auto& it) {
    return std::ranges::any_of(it.second.spec->after(),
                               [&](const std::string& other) {
                                 return wire::whole_job(std::stoull(other)) == job;
                               }) &&
           it.second.record.state() == wire::QUEUED;
  });
}

bool JobTable::ends_after(uint64_t job, uint64_t other) const {
  std::set<uint64_t> seen;
  for (std::vector<uint64_t> open{job}; !open.empty();) {
    const uint64_t id = open.back();
    open.pop_back();
    if (id == other || id == wire::whole_job(other)) return true;
    if (all.contains(id) && seen.insert(id).second)
      std::ranges::copy(all.at(id).after, std::back_inserter(open));
  }
  return false;
}

}  // namespace beo::controller
