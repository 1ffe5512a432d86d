// Tells dashboards the state of the cluster: each second, and soon after a job has changed.
#pragma once

#include <map>
#include <string>

#include "daemon/controller/api/client.h"
#include "lib/base/clock.h"

namespace beo::controller {

class Cluster;

class Overviews {
 public:
  explicit Overviews(Cluster& cluster) : cluster_(cluster) {}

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

  Cluster& cluster_;
  std::map<Client*, Subscriber> subscribers_;
  std::map<std::string, std::string> histories_;  // by node
  uint64_t endings_ = 1;
  bool has_news_ = false;
  Time next_second_;
};

}  // namespace beo::controller
