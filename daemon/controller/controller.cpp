#include "daemon/controller/controller.h"

#include <unistd.h>

#include <algorithm>

#include "daemon/controller/output/file_writer.h"
#include "lib/base/log.h"
#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/base/version.h"
#include "lib/wire/job_facts.h"
#include "lib/wire/metrics_text.h"

namespace beo::controller {
namespace {

constexpr Millis tick_interval{250};
constexpr Millis time_for_first_client{2000};
constexpr uint64_t room_for_a_job = 1 << 20;

wire::Settings read_settings(const ControllerFolder& folder) {
  const auto settings = wire::parse<wire::Settings>(read_file(folder.settings()));
  if (!settings || settings->down_after_ms() == 0)
    throw Error(folder.settings() + " is damaged", "beoctl up");
  return *settings;
}

}  // namespace

Controller::Controller(net::Loop& loop, ControllerFolder folder, const std::string& node_programs,
                       bool is_dormant)
    : loop_(loop),
      folder_(std::move(folder)),
      settings_(read_settings(folder_)),
      nodes_(loop, {folder_.root, node_programs}, store_, settings_, node_handlers()),
      sessions_(folder_, store_, settings_, std::bind_front(&Nodes::send, &nodes_),
                [this](uint64_t job, const wire::OutputCursor& cursor) {
                  return start_file_writer(folder_.socket(), job, store_.spec(job), cursor);
                }),
      metrics_server_(loop, [this] { return wire::metrics_text(metrics()); }) {
  restore_jobs();
  if (!is_dormant) wake();
  api_.emplace(loop, folder_.socket(), client_handlers());
  if (is_dormant) exit_timer_.start(time_for_first_client, [this] { leave_if_idle(); });
  tick();
}

Nodes::Handlers Controller::node_handlers() {
  const auto linked = [this](const std::string& node, std::span<const wire::StepId> steps,
                             bool rebooted) {
    jobs_.node_linked(node, steps, rebooted, Clock::now());
    catch_up_soon();
    sessions_.node_linked(node);
  };
  const auto news_of_step = [this](const std::string& node, wire::FromStep& news) {
    if (news.has_output() || news.has_input_taken()) return sessions_.on_news(node, news);
    jobs_.on_news(node, news, Clock::now());
    catch_up_soon();
  };
  return {linked, news_of_step, [this](const Node& it) { jobs_.on_sample(it.name(), it.sample); },
          [this] { waiters_.check_soon(); }};
}

ApiServer::Handlers Controller::client_handlers() {
  const auto drained = [this](Client& client) {
    if (Session* const session = sessions_.find(client.watched_job)) session->feed(client);
  };
  const auto closed = [this](Client& client) {
    sessions_.leave(client);
    nodes_.probes.leave(client);
    overviews_.leave(client);
    if (is_dormant_) loop_.post([this] { leave_if_idle(); });
    waiters_.check_soon();
  };
  return {std::bind_front(&Controller::receive, this), drained, closed};
}

void Controller::restore_jobs() {
  std::vector<wire::Job> damaged;
  std::vector<uint64_t> unsure;
  store_.each_job(true, 0, [&](wire::Job job) {
    auto spec = wire::has_ended(job) ? std::nullopt : store_.readable_spec(job.id());
    if (!spec) {
      damaged.push_back(lost_job(job.id(), "its record is damaged"));
      return true;
    }
    if (!job.launched() || job.has_tasks()) unsure.push_back(job.id());
    sessions_.open_active(job, *spec, started_);
    jobs_.add(std::move(job), std::move(*spec), started_);
    return true;
  });
  for (const wire::Job& job : damaged) {
    each_task(job.id(), [&](const wire::Job& task) {
      if (!wire::has_ended(task)) save(lost_job(task.id(), "its array's record is damaged"), true);
    });
    save(job, true);
  }
  sessions_.recover();
  if (!store_.value(outdated_fact).empty()) {
    for (const uint64_t job : unsure)
      jobs_.cancel(job, "the database has lost its latest changes, so it may have run", false,
                   started_);
    store_.set_value(outdated_fact, "");
  }
  if (nodes_.roster.head().record.boot_id() == boot_id()) return;
  std::vector<uint64_t> cut_off;
  std::ranges::transform(sessions_.tied_to_clients(), std::back_inserter(cut_off), &wire::Job::id);
  for (const uint64_t job : cut_off)
    jobs_.cancel(job, "the head rebooted, which cut off its stdin or its -o", false, started_);
}

// A client that has connected just before the socket went is still served.
void Controller::leave_if_idle() {
  if (!is_dormant_ || api_->has_clients()) return;
  unlink(folder_.socket().c_str());
  exit_timer_.start(
      Millis(5), [this] { is_dormant_ && !api_->has_clients() ? loop_.stop() : api_->listen(); });
}

void Controller::wake() {
  nodes_.open(last_tick_ = Clock::now());
  is_dormant_ = false;
  log("controller {} started on port {}", version(), nodes_.links.port());
  const bool was_stopped = unlink(folder_.stopped().c_str()) == 0;
  for (const Node* node : nodes_.roster.all()) {
    if (was_stopped || !node->is_remote()) nodes_.restarter.hurry(node->name(), Clock::now());
  }
  waiters_.add([this] { return nodes_.have_settled(Clock::now()); }, Time::max(),
               [this] {
                 is_warm_ = true;
                 jobs_.set_paused(false, Clock::now());
               });
}

void Controller::send(const std::string& node, const wire::ToStep& order) {
  nodes_.send(node, order);
}

void Controller::apply(const wire::Settings& changed) {
  const std::string bytes = changed.SerializeAsString();
  if (bytes == settings_.SerializeAsString()) return;
  settings_ = changed;
  log("settings changed");
  serve_metrics();
  for (const Node* node : nodes_.roster.all()) {
    if (node->linked) nodes_.send_heartbeat_rate(node->name());
  }
  try {
    replace_file(folder_.settings(), bytes);
  } catch (const Error& error) {
    log("{}", error.what());
  }
}

void Controller::serve_metrics() {
  if (is_dormant_) return;
  metrics_server_.serve_at(settings_.metrics_address(), static_cast<int>(settings_.metrics_port()));
}

bool Controller::save(const wire::Job& job, bool durable) {
  const Job* const ending = wire::has_ended(job) ? jobs_.table().find(job.id()) : nullptr;
  if (ending != nullptr && !ending->spec->notify().empty()) notifier_.expect(job.id());
  try {
    store_.save_job(job, durable);
    saving_fails_ = false;
  } catch (const Error& error) {
    if (!std::exchange(saving_fails_, true))
      log("job {}: {}", wire::job_label(job.id()), error.what());
  }
  return !saving_fails_;
}

// Channels write from tasks that are posted too, so those that were given something before this
// call go first, and the others wait.
void Controller::sync_soon() {
  if (std::exchange(syncs_soon_, true)) return;
  loop_.post([this] {
    syncs_soon_ = false;
    const bool is_synced = store_.sync();
    if (!is_synced) log("cannot sync the job records to disk");
    jobs_.synced(is_synced);
  });
}

void Controller::stamp(wire::Job& job) {
  if (!wire::has_ended(job)) return job.set_started_ms(unix_millis());
  job.set_ended_ms(unix_millis());
  sessions_.stamp(job);
}

void Controller::each_task(uint64_t array, const std::function<void(wire::Job)>& visit) {
  store_.each_task(array, 0, [&](wire::Job task) {
    visit(std::move(task));
    return true;
  });
}

Millis Controller::age_of(const wire::Job& job) {
  return Millis(std::max<int64_t>(0, unix_millis() - job.started_ms()));
}

bool Controller::has_room() { return sessions_.has_room(room_for_a_job); }

void Controller::announce(const wire::Job& job) {
  // An end may also be told before it is on record, and again after the job has left the table.
  const bool is_the_end = wire::has_ended(job) && !wire::is_task(job.id()) && !saving_fails_ &&
                          jobs_.table().find(job.id()) != nullptr;
  if (is_the_end) {
    if (!job.is_trial()) ++ended_jobs_[job.state()];
    log("job {} ended with code {} {}", job.id(), job.outcome().exit_code(),
        job.outcome().reason());
  }
  overviews_.job_changed(is_the_end);
  sessions_.update(job);
  waiters_.check_soon();
}

// After all the news that has come at once, so that a busy controller does more in each pass.
void Controller::catch_up_soon() {
  if (!jobs_.is_behind() || std::exchange(catches_up_soon_, true)) return;
  loop_.post([this] {
    catches_up_soon_ = false;
    jobs_.catch_up(Clock::now());
    catch_up_soon();
  });
}

void Controller::give_up_on(const Sessions::Abandoned& abandoned, Time now) {
  using enum Sessions::Abandoned::By;
  if (abandoned.by == copier)
    return jobs_.note_copy_failure(abandoned.job, "the beoctl that wrote it is gone");
  jobs_.cancel(abandoned.job,
               abandoned.by == owner
                   ? "its client went away"
                   : "its input was cut off, by a reboot or the end of the beoctl that read it",
               false, now);
}

void Controller::tick() {
  ticker_.start(tick_interval, [this] { tick(); });
  const Time now = Clock::now();
  // Without its folder no client could reach it again.
  if (!file_exists(folder_.path()) || backup_.is_needed()) return loop_.stop();
  if (is_dormant_) return;
  serve_metrics();  // its port may have been taken
  const auto late = now - std::exchange(last_tick_, now) - tick_interval;
  try {
    nodes_.check_silence(now, late > tick_interval ? late : Clock::duration(0));
    nodes_.shares.tick(now);
    jobs_.tick(now);
    catch_up_soon();
    nodes_.restarter.tick(now);
    waiters_.check(now);
    backup_.tick(now);
    notifier_.tick();
    for (const auto& abandoned : sessions_.abandoned(now)) give_up_on(abandoned, now);
    sessions_.tick(now);
    nodes_.membership.tick(now);
    overviews_.tick(now);
  } catch (const Error& error) {
    log("{}", error.what());
  }
}

}  // namespace beo::controller
