#include "daemon/controller/output/sessions.h"

#include <fmt/core.h>

#include <numeric>

#include "lib/base/log.h"
#include "lib/base/os/files.h"
#include "lib/base/text.h"
#include "lib/wire/job_facts.h"

namespace beo::controller {
namespace {

// For a client to connect after it has submitted, or after the controller has restarted.
constexpr std::chrono::seconds time_for_a_reader{3};
constexpr std::chrono::seconds time_for_an_owner{5};
constexpr std::chrono::seconds time_for_a_helper{10};
constexpr std::chrono::seconds more_time_for_a_laptop{20};
// A pipe may never end, so little of it is taken before the job reads it.
constexpr uint64_t pipe_read_ahead = 16 << 20;
constexpr uint64_t least_read_ahead = 1 << 20;

}  // namespace

Sessions::Sessions(ControllerFolder folder, Store& store, const wire::Settings& settings,
                   JobInput::Send send, OutputFiles::StartWriter start_writer)
    : folder_(std::move(folder)),
      store_(store),
      settings_(settings),
      log_store_(folder_.job_logs(), store, settings),
      files_(store, std::move(start_writer)),
      send_(std::move(send)) {
  make_folders(folder_.job_inputs());
}

Session& Sessions::open(const wire::Job& job) {
  if (Session* const session = find(job.id())) return *session;
  Entry& entry = open_.emplace(job.id(), Entry{Session(job, log_store_.folder_of(job.id()), send_)})
                     .first->second;
  if (wire::has_ended(job)) {
    entry.stored_bytes = entry.session.log().disk_bytes();
    entry.is_short = entry.stored_bytes < store_.log_bytes(job.id());
  } else {
    entry.session.set_limit(log_store_.limit_among({}));
  }
  return entry.session;
}

void Sessions::open_active(const wire::Job& job, const wire::JobSpec& spec, Time now) {
  Session& session = open(job);
  const wire::Stdio& stdio = spec.stdio();
  if (stdio.lossless()) session.await_lossless_viewer(now + time_for_a_reader);
  Entry& entry = open_.at(job.id());
  if (spec.kill_on_detach()) entry.needs_owner_from = now + time_for_an_owner;
  entry.needs_client = spec.needs_client();
  entry.has_feeder = spec.has_feeder();
  if ((spec.has_feeder() || spec.is_detached()) && !spec.is_distant())
    entry.needs_feeder_from = now + time_for_a_helper;
  entry.is_distant = spec.is_distant();
  if (spec.needs_client()) entry.needs_copier_from = now + time_for_a_helper;
  if (spec.has_array()) log_store_.open_array(job.id());
  claim_output_name(entry, spec);
  entry.has_file = spec.has_output_file();
  if (entry.has_file) session.set_file_cursor(0);
  if (stdio.no_input() || stdio.input() == wire::FROM_TERMINAL) return;
  const bool is_file = stdio.input() == wire::FROM_FILE;
  // All jobs' input together takes no more than the logs may, nor over a quarter of the room.
  const uint64_t budget =
      std::min(settings_.log_total_bytes(), (free_bytes(folder_.path()) + input_bytes_) / 4);
  const uint64_t wanted = is_file ? settings_.log_job_bytes() : pipe_read_ahead;
  session.store_input(
      input_path(job.id()),
      {.read_ahead =
           std::max(least_read_ahead, std::min(wanted, budget - std::min(budget, input_bytes_))),
       .is_repeated = spec.has_array() || spec.restarts() != 0,
       .is_synced = spec.is_detached() || is_file});
  count_input(entry);
}

wire::Deleted Sessions::remove(const wire::Delete& request) {
  const uint64_t id = request.job();
  const auto is_read = [](const auto& it) {
    return it.second.session.is_watched() || it.second.has_file;
  };
  const auto first_task = open_.lower_bound(wire::task_id(id, 0));
  const auto past_tasks = open_.upper_bound(wire::task_id(id, UINT32_MAX));
  const auto own = open_.find(id);
  if ((own != open_.end() && is_read(*own)) || std::any_of(first_task, past_tasks, is_read))
    throw Error(fmt::format("job {} is kept, since its log is being read", id));
  if (!request.is_dry_run()) {
    open_.erase(first_task, past_tasks);
    if (own != open_.end()) close(id);
  }
  return log_store_.remove(request);
}

void Sessions::count_input(Entry& entry) {
  const JobInput* const input = entry.session.input();
  input_bytes_ -= std::exchange(entry.input_bytes, input != nullptr ? input->disk_bytes() : 0);
  input_bytes_ += entry.input_bytes;
}

std::string Sessions::input_path(uint64_t job) const {
  return folder_.job_inputs() + "/" + std::to_string(job);
}

void Sessions::recover() {
  for (const std::string& name : list_folder(folder_.job_inputs())) {
    if (!open_.contains(parse_integer(name).value_or(0)))
      remove_tree(folder_.job_inputs() + "/" + name);
  }
  for (const uint64_t id : files_.jobs()) {
    const auto job = store_.job(id);
    if (!job) continue;
    open(*job);
    if (wire::has_ended(*job)) {
      const std::string name =
          wire::with_job_id(store_.readable_spec(id).value_or(wire::JobSpec()).output_name(), id);
      if (!name.empty() && output_names_.try_emplace(name, id).second)
        open_.at(id).output_name = name;
    }
    open_.at(id).has_file = true;
    tend_file(open_.at(id));
  }
}

Session* Sessions::find(uint64_t job) {
  const auto found = open_.find(job);
  return found == open_.end() ? nullptr : &found->second.session;
}

void Sessions::update(const wire::Job& job) {
  if (wire::is_task(job.id()) && !wire::has_ended(job))
    open(job).join(open_.at(wire::whole_job(job.id())).session);
  // An end that a full disk keeps off the record may not be the end.
  if (wire::has_ended(job) && !wire::is_task(job.id()) && file_exists(input_path(job.id())) &&
      wire::has_ended(store_.job(job.id()).value_or(job)))
    remove_tree(input_path(job.id()));
  const auto found = open_.find(job.id());
  if (found == open_.end()) return;
  found->second.session.update(job);
  store_output(found->second.session);
  count_input(found->second);
  tend_file(found->second);
  close_if_ended(job.id());
}

void Sessions::stamp(wire::Job& job) {
  if (const Session* const session = find(job.id())) session->stamp(job);
}

bool Sessions::awaits_room(uint64_t job) const {
  const auto found = open_.find(job);
  return found != open_.end() && found->second.session.awaits_room();
}

void Sessions::store_output(Session& session) {
  session.store_output([this](uint64_t bytes) { return log_store_.has_room(bytes); });
}

// Input that is read as it comes can wait for room. What must be kept for later readers cannot.
std::optional<std::string> Sessions::add_input(Client& client, const wire::Input& input) {
  Session& session = open_.at(client.watched_job).session;
  const bool is_repeated = session.input() != nullptr && session.input()->is_repeated();
  if (is_repeated &&
      session.input()->disk_bytes() > std::max(settings_.log_job_bytes(), 2 * pipe_read_ahead))
    return "its input, which is kept for each task or attempt, is over logs.job_limit";
  const bool has_room = session.input() == nullptr || log_store_.has_room(input.data().size());
  const bool is_stored = session.add_input(client, input, has_room);
  count_input(open_.at(client.watched_job));
  if (is_stored || !(is_repeated || session.job().is_exec())) return std::nullopt;
  return "the head's disk has no room for its input";
}

void Sessions::close_if_ended(uint64_t job) {
  const auto found = open_.find(job);
  if (found == open_.end() || !wire::has_ended(found->second.session.job())) return;
  Entry& entry = found->second;
  const bool is_read = is_read_through_array(entry.session.job());
  if (!is_read) entry.session.release_from_array();
  entry.session.trim();
  const uint64_t bytes = entry.session.log().disk_bytes();
  if (std::exchange(entry.stored_bytes, bytes) != bytes)
    log_store_.add_finished(entry.session.job(), bytes);
  if (entry.session.is_watched() || entry.session.awaits_reader() ||
      (is_read && entry.session.is_over_limit()))
    return;
  // An array's cap holds until its last task's log has its final size.
  const auto task = open_.lower_bound(wire::task_id(job, 0));
  if (log_store_.array(job) != nullptr && task != open_.end() &&
      wire::whole_job(task->first) == job)
    return;
  // After the doctor, `last` must still mean the job that the user is worried about.
  const bool is_trial = entry.session.job().is_trial();
  close(job);
  if (!is_trial) return;
  wire::Delete request;
  request.set_job(job);
  try {
    std::ignore = log_store_.remove(request);
  } catch (const Error& error) {
    log("job {}: {}", job, error.what());
  }
}

void Sessions::close(uint64_t job) {
  const auto name = output_names_.find(open_.at(job).output_name);
  if (name != output_names_.end() && name->second == job) output_names_.erase(name);
  const uint64_t own_bytes = open_.at(job).session.log().disk_bytes();
  open_.erase(job);
  if (ArrayLogs* const logs = log_store_.array(job)) logs->running_bytes = own_bytes;
  // A task that has just ended must not count twice.
  if (ArrayLogs* const logs = wire::is_task(job) ? log_store_.array(wire::whole_job(job)) : nullptr)
    logs->running_bytes -= std::min(logs->running_bytes, own_bytes);
  log_store_.trim_array(wire::whole_job(job), std::bind_front(&Sessions::is_needed, this));
  log_store_.close_array(job);
}

void Sessions::node_linked(const std::string& node) {
  for (auto& [id, entry] : open_) entry.session.node_linked(node);
}

void Sessions::on_news(const std::string& node, wire::FromStep& news) {
  Session* const session = find(news.id().job());
  const bool is_current = session != nullptr && wire::is_running(session->job()) &&
                          !session->has_ended_output() &&
                          session->job().attempt() == news.id().attempt();
  if (news.has_input_taken() && is_current) session->input_taken(node, news.input_taken());
  if (!news.has_output()) return;
  if (is_current) {
    session->add_output(node, news);
    store_output(*session);
    return tend_file(open_.at(wire::whole_job(news.id().job())));
  }
  wire::ToStep order;  // a stale step ends only when its output has been taken off it
  *order.mutable_id() = news.id();
  order.mutable_stored()->set_sequence(news.output().sequence());
  send_(node, order);
}

void Sessions::leave(Client& client) {
  const auto found = open_.find(client.watched_job);
  client.watched_job = 0;
  if (found == open_.end()) return;
  Entry& entry = found->second;
  if (entry.needs_owner_from && entry.session.has_owner()) entry.needs_owner_from = Time();
  entry.session.leave(client);
  close_if_ended(found->first);
}

// The running jobs share the total, and an array's running tasks what is left of its cap.
// Returns the size of their logs.
uint64_t Sessions::share_limits() {
  std::vector<uint64_t> sizes;
  std::map<uint64_t, std::vector<uint64_t>> by_array;
  std::vector<Session*> running;
  for (auto& [id, entry] : open_) {
    const bool is_running = wire::is_running(entry.session.job());
    const uint64_t bytes = entry.session.log().disk_bytes();
    if (ArrayLogs* const logs = entry.session.job().has_tasks() ? log_store_.array(id) : nullptr) {
      logs->running_bytes = bytes;
      by_array[id];
    }
    if (!is_running) continue;
    running.push_back(&entry.session);
    sizes.push_back(wire::is_task(id) ? bytes : std::min(bytes, settings_.log_job_bytes()));
    if (wire::is_task(id) && by_array.contains(wire::whole_job(id)))
      by_array[wire::whole_job(id)].push_back(bytes);
  }
  const uint64_t limit = log_store_.limit_among(sizes);
  std::map<uint64_t, uint64_t> task_limits;
  for (const auto& [array, of_tasks] : by_array) {
    ArrayLogs& logs = *log_store_.array(array);
    logs.running_bytes += std::reduce(of_tasks.begin(), of_tasks.end());
    task_limits[array] = share_of(logs.room_for_running(settings_.log_job_bytes()), of_tasks);
    log_store_.trim_array(array, std::bind_front(&Sessions::is_needed, this));
  }
  for (Session* const session : running) {
    const uint64_t id = session->job().id();
    session->set_limit(wire::is_task(id) && task_limits.contains(wire::whole_job(id))
                           ? std::min(limit, task_limits[wire::whole_job(id)])
                           : limit);
  }
  return std::reduce(sizes.begin(), sizes.end());
}

void Sessions::tick(Time now) {
  const uint64_t running_bytes = share_limits();
  std::vector<uint64_t> ended;
  for (auto& [id, entry] : open_) {
    Session& session = entry.session;
    if (wire::has_ended(session.job())) ended.push_back(id);
    if (entry.needs_feeder_from && session.has_feeder())
      entry.needs_feeder_from = now + time_for_a_helper;
    if (entry.needs_copier_from && session.has_copier())
      entry.needs_copier_from = now + time_for_a_helper;
    store_output(session);
    tend_file(entry);
    session.tick(now);
  }
  files_.tick();
  for (const uint64_t id : ended) close_if_ended(id);
  log_store_.prune(running_bytes, std::bind_front(&Sessions::is_needed, this));
}

bool Sessions::is_needed(uint64_t job) const {
  return open_.contains(job) ||
         (wire::is_task(job) && is_read_through_array(store_.job(job).value_or(wire::Job())));
}

// Whether a lossless reader of its array has still to come to a finished task's output.
bool Sessions::is_read_through_array(const wire::Job& task) const {
  const auto array = open_.find(wire::whole_job(task.id()));
  if (!wire::is_task(task.id()) || array == open_.end()) return false;
  const Session& session = array->second.session;
  const uint64_t unread = session.unread_bytes();
  return unread != 0 && task.array_position() + unread > session.log().printed_bytes();
}

std::vector<const wire::Job*> Sessions::tied_to_clients() const {
  std::vector<const wire::Job*> jobs;
  for (const auto& [id, entry] : open_) {
    const JobInput* const input = entry.session.input();
    if (entry.session.job().state() == wire::QUEUED &&
        (entry.needs_client || (entry.has_feeder && input != nullptr && !input->is_whole())))
      jobs.push_back(&entry.session.job());
  }
  return jobs;
}

std::vector<Sessions::Abandoned> Sessions::abandoned(Time now) const {
  std::vector<Abandoned> jobs;
  const auto is_due = [now](std::optional<Time> from) { return from && now >= *from; };
  for (const auto& [id, entry] : open_) {
    const Session& session = entry.session;
    const wire::Job& job = session.job();
    if (wire::has_ended(job)) continue;
    // A laptop may sleep while the job runs, and catch up.
    const bool may_come_back =
        entry.is_distant && entry.needs_copier_from &&
        (!session.has_ended_output() || now < *entry.needs_copier_from + more_time_for_a_laptop);
    if (is_due(entry.needs_copier_from) && !may_come_back && !session.has_copier() &&
        job.copy_failure().empty())
      jobs.push_back({id, Abandoned::copier});
    if (job.state() == wire::STOPPING) continue;
    if (is_due(entry.needs_owner_from) && !session.has_owner())
      jobs.push_back({id, Abandoned::owner});
    if (is_due(entry.needs_feeder_from) && !session.has_feeder() && job.state() == wire::RUNNING &&
        session.input() != nullptr && session.input()->has_run_dry() &&
        (entry.has_feeder || session.input()->read_bytes() != 0))
      jobs.push_back({id, Abandoned::feeder});
  }
  return jobs;
}

}  // namespace beo::controller
