// Tells dashboards the state of the cluster: each second, and soon after a job has changed.
#pragma once

#include <map>
#include <string>

#include "daemon/controller/api/job_requests.h"
#include "daemon/controller/nodes/nodes.h"

namespace beo::controller {

class Overviews {
 public:
  Overviews(const Nodes& nodes, const JobRecords& jobs, Sessions& sessions)
      : nodes_(nodes), jobs_(jobs), sessions_(sessions) {}

  // A second call changes the job whose ranks it is told about.
  void subscribe(Client& client, const wire::Subscribe& request);
  void leave(Client& client) { subscribers_.erase(&client); }

  void job_changed(bool has_ended);
  void tick(Time now);

 private:
  struct Subscriber {
    uint64_t job = 0;
    uint64_t endings_told = 0;
  };

  void record_history();
  [[nodiscard]] wire::Overview describe() const;
  void send(Client& client, Subscriber& subscriber, wire::Overview overview) const;

  const Nodes& nodes_;
  const JobRecords& jobs_;
  Sessions& sessions_;
  std::map<Client*, Subscriber> subscribers_;
  std::map<std::string, std::string> histories_;  // by node
  uint64_t endings_ = 1;
  bool has_news_ = false;
  Time next_second_;
};

}  // namespace beo::controller
