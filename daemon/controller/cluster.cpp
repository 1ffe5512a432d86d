#include "daemon/controller/cluster.h"

#include <unistd.h>

#include <algorithm>

#include "daemon/controller/api/requests.h"
#include "daemon/controller/jobs/notify.h"
#include "lib/base/files.h"
#include "lib/base/log.h"
#include "lib/base/process.h"
#include "lib/base/units.h"
#include "lib/wire/frame.h"
#include "lib/wire/job_facts.h"
#include "lib/wire/metrics_text.h"

namespace beo::controller {
namespace {

constexpr Millis tick_interval{250};
// Since the last agent connected.
constexpr Millis longest_warm_up{4000};
constexpr Millis wait_for_shares{1000};

wire::Settings read_settings(const ControllerFolder& folder) {
  const auto settings = wire::parse<wire::Settings>(read_file(folder.settings()));
  if (!settings || settings->down_after_ms() == 0)
    throw Error(folder.settings() + " is damaged", "beoctl up");
  return *settings;
}

}  // namespace

Cluster::Cluster(net::Loop& event_loop, ControllerFolder state, const std::string& node_programs)
    : loop(event_loop),
      folder(std::move(state)),
      settings(read_settings(folder)),
      store(folder.database()),
      links(loop, {[this](const std::string& node) { return membership.key_of(node); },
                   std::bind_front(&Cluster::on_message, this),
                   std::bind_front(&Cluster::on_closed, this)}),
      membership({folder.root, node_programs}, store, roster, links, settings),
      reviver(
          loop, roster, [this](const Node& node) { return membership.agent_starter(node); },
          [this] { poke(); }),
      dispatcher(roster, settings, *this),
      log_store(folder.job_logs(), store, settings),
      sessions(log_store, std::bind_front(&Cluster::send, this)),
      metrics_server(loop, [this] { return wire::metrics_text(metrics(*this).metrics()); }),
      ticker_(loop) {
  restore_jobs();
  warm_up();
  tick();
}

void Cluster::restore_jobs() {
  store.each_job(true, 0, [this](wire::Job job) {
    wire::JobSpec spec = store.spec(job.id());
    sessions.open_active(job, spec, started);
    dispatcher.add(std::move(job), std::move(spec), started);
    return true;
  });
  if (roster.head().record.boot_id() == boot_id()) return;
  std::vector<uint64_t> helpless;
  std::ranges::transform(dispatcher.queued_with_helpers(), std::back_inserter(helpless),
                         &wire::Job::id);
  for (const uint64_t job : helpless)
    dispatcher.cancel(job, "the head rebooted, which cut off its stdin or its -o file", false,
                      started);
}

void Cluster::warm_up() {
  const bool was_stopped = unlink(folder.stopped().c_str()) == 0;
  for (const Node* node : roster.all()) {
    if (was_stopped || !node->is_remote()) reviver.hurry(node->name(), started);
  }
  const auto settled = [this] {
    return Clock::now() >= last_hello_ + longest_warm_up ||
           std::ranges::all_of(roster.all(), [this](const Node* node) {
             return node->linked ? !shares.is_unsettled(node->name()) ||
                                       Clock::now() >= last_hello_ + wait_for_shares
                                 : reviver.has_failed(node->name());
           });
  };
  waiters.add(settled, Time::max(), [this] {
    warm_ = true;
    dispatcher.set_paused(false, Clock::now());
  });
}

void Cluster::apply(const wire::Settings& changed) {
  const std::string bytes = changed.SerializeAsString();
  if (bytes == settings.SerializeAsString()) return;
  settings = changed;
  log("settings changed");
  serve_metrics();
  for (const Node* node : roster.all()) {
    if (node->linked) send_heartbeat_rate(node->name());
  }
  try {
    replace_file(folder.settings(), bytes);
  } catch (const Error& error) {
    log("{}", error.what());
  }
}

void Cluster::serve_metrics() {
  metrics_server.serve_at(settings.metrics_address(), static_cast<int>(settings.metrics_port()));
}

void Cluster::poke() {
  if (waiters.empty() || std::exchange(poked_, true)) return;
  loop.post([this] {
    poked_ = false;
    waiters.check(Clock::now());
  });
}

void Cluster::dismiss(const std::string& node, bool remove_files) {
  wire::ToAgent order;
  order.mutable_shutdown()->set_remove_files(remove_files);
  links.send(node, order);
}

void Cluster::send(const std::string& node, const wire::ToStep& order) {
  const Node* const known = roster.find(node);
  if (known != nullptr && !known->linked) return;  // it gets every order after its Hello
  wire::ToAgent message;
  *message.mutable_step() = order;
  links.send(node, message);
}

bool Cluster::save(const wire::Job& job, bool durable) {
  try {
    store.save_job(job, durable);
    saving_fails_ = false;
  } catch (const Error& error) {
    if (!std::exchange(saving_fails_, true))
      log("job {}: {}", wire::job_label(job.id()), error.what());
  }
  return !saving_fails_;
}

// Channels write from tasks that are posted too, so those that were given something before this
// call go first, and the others wait.
void Cluster::sync_soon() {
  if (std::exchange(syncs_soon_, true)) return;
  loop.post([this] {
    syncs_soon_ = false;
    if (!store.sync()) log("cannot sync the job records to disk");
  });
}

void Cluster::stamp(wire::Job& job) {
  if (!wire::has_ended(job)) return job.set_started_ms(unix_millis());
  job.set_ended_ms(unix_millis());
  if (const Session* const session = sessions.find(job.id())) {
    job.set_output_bytes(session->log().printed_bytes());
    job.set_log_bytes(session->log().disk_bytes());
    job.set_lost_output_bytes(session->log().lost_bytes());
  }
}

void Cluster::each_task(uint64_t array, const std::function<void(wire::Job)>& visit) {
  store.each_task(array, 0, [&](wire::Job task) {
    visit(std::move(task));
    return true;
  });
}

Millis Cluster::age_of(const wire::Job& job) {
  return Millis(std::max<int64_t>(0, unix_millis() - job.started_ms()));
}

void Cluster::notify(const wire::Job& job, const wire::JobSpec& spec) {
  try {
    start_notify(job, spec, folder.path() + "/notify.log");
  } catch (const Error& error) {
    log("job {}: --notify: {}", job.id(), error.what());
  }
}

void Cluster::announce(const wire::Job& job) {
  const bool is_the_end = wire::has_ended(job) && !wire::is_task(job.id());
  if (is_the_end) {
    if (!job.is_trial()) ++ended_jobs[job.state()];
    log("job {} ended with code {} {}", job.id(), job.outcome().exit_code(),
        job.outcome().reason());
  }
  overviews.job_changed(is_the_end);
  sessions.update(job);
  poke();
}

void Cluster::on_message(const std::string& name, wire::FromAgent& message,
                         const std::string& head_address) {
  if (message.has_hello()) return on_hello(name, message.hello(), head_address);
  Node* const node = roster.find(name);
  if (node == nullptr) return;
  node->heard = Clock::now();
  if (message.has_sample()) on_sample(*node, std::move(*message.mutable_sample()));
  if (message.has_mounts_changed()) shares.node_linked(name, node->heard);
  if (message.has_probe()) on_answer(name, message.probe());
  if (!message.has_step()) return;
  if (message.step().id().role() == wire::CHECKS && node != &roster.head()) return;
  if (message.step().has_output() || message.step().has_input_taken()) {
    sessions.on_news(name, *message.mutable_step());
  } else {
    dispatcher.on_news(name, message.step(), node->heard);
    catch_up_soon();
  }
}

// After all the news that has come at once, so that a busy controller does more in each pass.
void Cluster::catch_up_soon() {
  if (!dispatcher.is_behind() || std::exchange(catches_up_soon_, true)) return;
  loop.post([this] {
    catches_up_soon_ = false;
    dispatcher.catch_up(Clock::now());
  });
}

void Cluster::on_sample(Node& node, wire::Sample fresh) {
  if (node.sample.gpus_unread()) poke();
  node.take_sample(std::move(fresh));
  const wire::Sample& sample = node.sample;
  dispatcher.on_sample(node.name(), sample);
  if (sample.gpus_unread() || std::cmp_equal(sample.gpus_size(), node.record.gpus())) return;
  node.record.set_gpus(sample.gpus_size());
  try {
    store.save_node(node.record);
  } catch (const Error& error) {
    log("{}: {}", node.name(), error.what());
  }
}

void Cluster::on_answer(const std::string& node, const wire::FromProbe& answer) {
  if (probes.pass_on(node, answer)) return;
  shares.on_answer(node, answer, Clock::now());
  poke();
}

void Cluster::hang_up(const std::string& node) {
  probes.node_down(node);
  shares.node_down(node, Clock::now());
}

void Cluster::on_hello(const std::string& name, const wire::Hello& hello,
                       const std::string& head_address) {
  const Time now = last_hello_ = Clock::now();
  Node& node = membership.welcome(name, now);
  if (hello.protocol() != wire::protocol_version || hello.topology().cores().empty()) {
    node.note = "its agent, version " + hello.version() +
                ", does not fit; run: beoctl node upgrade " + name;
    throw Error(node.note);
  }
  const std::string last_boot = node.record.boot_id();
  node.record.set_address(hello.address());
  node.record.set_boot_id(hello.boot_id());
  node.record.set_version(hello.version());
  node.record.set_build(hello.build());
  node.record.set_architecture(hello.architecture());
  node.record.set_log_path(hello.log_path());
  *node.record.mutable_topology() = Store::without_details(hello.topology());
  hang_up(name);  // this link may replace another
  node.cpu_features.assign(hello.cpu_features().begin(), hello.cpu_features().end());
  node.linked = true;
  node.needs_upgrade = hello.step_protocol() != wire::step_protocol_version;
  node.heard = now;
  node.head_address = head_address;
  on_sample(node, hello.sample());
  node.note.clear();
  log("{} is up at {}", name, hello.address());

  send_heartbeat_rate(name);
  const std::vector<wire::StepId> steps(hello.steps().begin(), hello.steps().end());
  dispatcher.node_linked(name, steps, !last_boot.empty() && last_boot != hello.boot_id(), now);
  catch_up_soon();
  sessions.node_linked(name);
  shares.node_linked(name, now);
  poke();
  // Last, so that a crash cannot forget a reboot. A full disk must not keep the node out.
  try {
    store.save_node(node.record, hello.topology());
  } catch (const Error& error) {
    log("{}: {}", name, error.what());
  }
}

void Cluster::on_closed(const std::string& name, const std::string& why) {
  if (Node* const node = roster.find(name); node != nullptr && std::exchange(node->linked, false)) {
    log("{} is down: {}", name, why);
  }
  hang_up(name);
  poke();
}

void Cluster::send_heartbeat_rate(const std::string& node) {
  wire::ToAgent order;
  order.set_heartbeat_ms(std::min<uint64_t>(1000, settings.down_after_ms() / 3));
  links.send(node, order);
}

void Cluster::check_silence(Time now) {
  // Time in which the controller itself did not run says nothing about the nodes.
  const auto overslept = now - std::exchange(last_tick_, now) - tick_interval;
  const Millis down_after(settings.down_after_ms());
  for (const Node* listed : roster.all()) {
    if (overslept <= tick_interval && (!listed->linked || now - listed->heard < down_after))
      continue;
    Node& node = *roster.find(listed->name());
    if (overslept > tick_interval) node.heard = std::min(now, node.heard + overslept);
    if (!node.linked || now - node.heard < down_after) continue;
    links.close(node.name());
    on_closed(node.name(), "silent for " + format_duration(down_after));
  }
}

void Cluster::tick() {
  ticker_.start(tick_interval, [this] { tick(); });
  const Time now = Clock::now();
  if (!file_exists(folder.path())) return loop.stop();  // no client could reach it again
  serve_metrics();                                      // its port may have been taken
  check_silence(now);
  shares.tick(now);
  dispatcher.tick(now);
  reviver.tick(now);
  waiters.check(now);
  try {
    for (const uint64_t job : sessions.forsaken(now))
      dispatcher.cancel(job, "its client went away", false, now);
    sessions.tick(now);
    membership.tick(now);
    overviews.tick(now);
  } catch (const Error& error) {
    log("{}", error.what());
  }
}

}  // namespace beo::controller
