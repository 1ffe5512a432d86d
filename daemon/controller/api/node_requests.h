// What the controller does for each request about nodes.
#pragma once

#include "daemon/controller/jobs/job_manager.h"
#include "daemon/controller/nodes/nodes.h"

namespace beo::controller {

// All of them, if no name is given.
[[nodiscard]] wire::NodeList list_nodes(const Nodes& nodes, const JobTable& jobs,
                                        const std::vector<std::string>& names = {});

// "job 3 (train) is running".
[[nodiscard]] std::string describe_jobs(const std::vector<const wire::Job*>& jobs,
                                        std::string_view state);

struct NodeRequests {
  Nodes& nodes;
  JobManager& jobs;
  Waiters& waiters;

  [[nodiscard]] wire::Reply list(const std::vector<std::string>& names) const;
  [[nodiscard]] wire::Reply drain(const wire::Drain& request) const;
  void up(Client& client, const wire::Up& request, std::function<wire::Reply()> make_reply) const;
  void admit(Client& client, const wire::Admit& request) const;
  void remove(Client& client, const wire::Remove& request) const;
  void check_shares(Client& client, const wire::Names& request) const;
};

}  // namespace beo::controller
