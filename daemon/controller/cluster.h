// The controller's parts, wired together: news from agents goes in, and the dispatcher's decisions
// go out to links, store and sessions. Requests from clients are served in *_requests.cpp.
#pragma once

#include <functional>
#include <string>

#include "daemon/controller/api/overviews.h"
#include "daemon/controller/api/waiters.h"
#include "daemon/controller/jobs/dispatcher.h"
#include "daemon/controller/metrics/metrics.h"
#include "daemon/controller/metrics/metrics_server.h"
#include "daemon/controller/nodes/membership.h"
#include "daemon/controller/nodes/probe_relay.h"
#include "daemon/controller/nodes/share_watch.h"
#include "daemon/controller/output/sessions.h"
#include "lib/state/controller_folder.h"

namespace beo::controller {

class Cluster final : private Outbox {
 public:
  Cluster(net::Loop& event_loop, ControllerFolder state, const std::string& node_programs);

  void apply(const wire::Settings& changed);

  // Until agents have had their chance to connect, answers about nodes would mislead.
  [[nodiscard]] bool is_warm() const { return warm_; }

  // Checks the waiters, once the present handler has returned.
  void poke();

  // Ends all that was being asked of a node whose link has gone.
  void hang_up(const std::string& node);

  // Tells the agent to exit. It is no longer given work.
  void dismiss(const std::string& node, bool remove_files);

  net::Loop& loop;
  const ControllerFolder folder;
  const Time started = Clock::now();
  wire::Settings settings;
  Store store;
  Roster roster;
  Links links;
  Membership membership;
  Reviver reviver;
  ProbeRelay probes{roster, links};
  ShareWatch shares{roster, settings, probes};
  Dispatcher dispatcher;
  LogStore log_store;
  Sessions sessions;
  Overviews overviews{*this};
  Waiters waiters;
  MetricsServer metrics_server;
  EndedJobs ended_jobs;
  bool is_going_down = false;

 private:
  void send(const std::string& node, const wire::ToStep& order) override;
  bool save(const wire::Job& job, bool durable) override;
  void sync_soon() override;
  std::optional<wire::Job> load(uint64_t id) override { return store.job(id); }
  void stamp(wire::Job& job) override;
  void each_task(uint64_t array, const std::function<void(wire::Job)>& visit) override;
  Millis age_of(const wire::Job& job) override;
  void notify(const wire::Job& job, const wire::JobSpec& spec) override;
  void announce(const wire::Job& job) override;

  void restore_jobs();
  void warm_up();
  void serve_metrics();
  void on_message(const std::string& name, wire::FromAgent& message,
                  const std::string& head_address);
  void on_hello(const std::string& name, const wire::Hello& hello, const std::string& head_address);
  void on_sample(Node& node, wire::Sample fresh);
  void on_closed(const std::string& name, const std::string& why);
  void on_answer(const std::string& node, const wire::FromProbe& answer);
  void send_heartbeat_rate(const std::string& node);
  void catch_up_soon();
  void tick();
  void check_silence(Time now);

  net::Timer ticker_;
  Time last_tick_ = started;
  Time last_hello_ = started;
  bool warm_ = false;
  bool poked_ = false;
  bool syncs_soon_ = false;
  bool catches_up_soon_ = false;
  bool saving_fails_ = false;
};

}  // namespace beo::controller
