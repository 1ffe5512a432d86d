// Wires the controller's parts together. News from nodes and requests from clients go in, and the
// job manager's decisions go out to the nodes, the store and the sessions.
#pragma once

#include <string>

#include "daemon/controller/api/api_server.h"
#include "daemon/controller/api/node_requests.h"
#include "daemon/controller/api/overviews.h"
#include "daemon/controller/api/submissions.h"
#include "daemon/controller/jobs/notify.h"
#include "daemon/controller/metrics/metrics.h"
#include "daemon/controller/metrics/metrics_server.h"
#include "daemon/controller/store/backup.h"
#include "daemon/controller/store/recovery.h"

namespace beo::controller {

class Controller final : private Outbox {
 public:
  // One that `is_dormant` takes no port, and starts no agent and no job. It exits when its clients
  // have left, unless one has asked for more than to read.
  Controller(net::Loop& loop, ControllerFolder folder, const std::string& node_programs,
             bool is_dormant);

  void prepare_exit() { backup_.finish(); }

 private:
  // controller.cpp
  void send(const std::string& node, const wire::ToStep& order) override;
  bool save(const wire::Job& job, bool durable) override;
  void sync_soon() override;
  std::optional<wire::Job> load(uint64_t id) override { return store_.job(id); }
  void stamp(wire::Job& job) override;
  void each_task(uint64_t array, const std::function<void(wire::Job)>& visit) override;
  Millis age_of(const wire::Job& job) override;
  bool finish_output(const wire::Job& job, const wire::Outcome& outcome) override {
    return sessions_.finish_output(job, outcome);
  }
  bool has_room() override;
  bool awaits_room(uint64_t id) override { return sessions_.awaits_room(id); }
  void notify(const wire::Job& job, const wire::JobSpec& spec) override {
    notifier_.start(job, spec);
  }
  void announce(const wire::Job& job) override;

  [[nodiscard]] Nodes::Handlers node_handlers();
  [[nodiscard]] ApiServer::Handlers client_handlers();
  void restore_jobs();
  void wake();
  void leave_if_idle();
  void give_up_on(const Sessions::Abandoned& abandoned, Time now);
  void apply(const wire::Settings& changed);
  void serve_metrics();
  void catch_up_soon();
  void tick();

  // routes.cpp
  void receive(Client& client, const wire::Request& request);
  void route(Client& client, const wire::Request& request);
  void submit_when_informed(Client& client, const wire::Request& request);
  [[nodiscard]] wire::Reply status() const;
  [[nodiscard]] wire::Metrics metrics() const;
  void go_down(Client& client, const wire::Down& request);
  void stop_agents_and_exit(const std::weak_ptr<Client>& asker);

  net::Loop& loop_;
  const ControllerFolder folder_;
  const Time started_ = Clock::now();
  wire::Settings settings_;
  const std::unique_ptr<Store> recovered_ = recover_store(folder_);
  Store& store_ = *recovered_;
  Backup backup_{folder_, store_};
  Notifier notifier_{folder_, store_};
  Waiters waiters_{loop_};
  Nodes nodes_;
  JobManager jobs_{nodes_.roster, settings_, *this};
  Sessions sessions_;
  const JobRecords records_{jobs_.table(), store_};
  const NodeRequests node_requests_{nodes_, jobs_, waiters_};
  Overviews overviews_{nodes_, records_, sessions_};
  MetricsServer metrics_server_;
  EndedJobs ended_jobs_;
  std::optional<ApiServer> api_;
  net::Timer ticker_{loop_};
  net::Timer exit_timer_{loop_};
  Time last_tick_ = started_;
  bool is_dormant_ = true;
  bool is_warm_ = false;  // until then, answers about nodes would mislead
  bool is_going_down_ = false;
  bool syncs_soon_ = false;
  bool catches_up_soon_ = false;
  bool saving_fails_ = false;
};

}  // namespace beo::controller
