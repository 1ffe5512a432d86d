// Makes a job of what a client has asked for. It adds what the client cannot know: the nodes' exact
// names, the shares that the job needs, and how it stands to the job that submits it.
#pragma once

#include "daemon/controller/api/job_requests.h"

namespace beo::controller {

struct Submissions {
  JobManager& jobs;
  Store& store;
  Sessions& sessions;
  const Roster& roster;
  const wire::Settings& settings;
  std::string cluster;  // its id

  // The record that the job would have now.
  [[nodiscard]] wire::Job plan(wire::JobSpec spec, Time now) const;
  wire::Job submit(wire::JobSpec spec, const Caller& caller, const std::string& password,
                   Time now) const;

 private:
  void complete(wire::JobSpec& spec, Time now) const;
  void relate(wire::JobSpec& spec, Time now) const;
};

}  // namespace beo::controller
