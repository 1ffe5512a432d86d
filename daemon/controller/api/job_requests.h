// What the controller does for each request about jobs. A handler replies to the client, now or
// later, or throws.
#pragma once

#include "daemon/controller/api/client.h"
#include "daemon/controller/jobs/job_manager.h"
#include "daemon/controller/output/sessions.h"

namespace beo::controller {

// Finds jobs, active or finished, by what users call them.
struct JobRecords {
  const JobTable& active;
  const Store& store;

  // These throw if there is none.
  [[nodiscard]] wire::Job find(const std::string& job) const;
  [[nodiscard]] wire::Job find(uint64_t id) const { return find(wire::job_label(id)); }
  [[nodiscard]] wire::JobSpec spec_to_repeat(const std::string& job) const;

  void refuse_if_ambiguous(const std::string& name) const;
  [[nodiscard]] wire::JobList list(const wire::ListJobs& request) const;

 private:
  [[nodiscard]] uint64_t id_of(const std::string& job) const;
};

[[nodiscard]] wire::Reply job_reply(wire::Job job);

void kill(const JobRecords& records, JobManager& jobs, Waiters& waiters, Client& client,
          const wire::Kill& request);
[[nodiscard]] wire::Reply delete_job(const JobRecords& records, Sessions& sessions,
                                     const wire::Delete& request);
void watch(const JobRecords& records, Sessions& sessions, net::Loop& loop, Client& client,
           const wire::Watch& request);

// For the requests that concern the watched job.
void steer(JobManager& jobs, Sessions& sessions, Client& client, const wire::Request& request);

}  // namespace beo::controller
