#include "daemon/controller/output/sessions.h"

#include <numeric>

#include "lib/wire/job_facts.h"

namespace beo::controller {
namespace {

// For a client to connect after it has submitted, or after the controller has restarted.
constexpr std::chrono::seconds time_for_a_reader{3};
constexpr std::chrono::seconds time_for_an_owner{5};

}  // namespace

Session& Sessions::open(const wire::Job& job) {
  if (Session* const session = find(job.id())) return *session;
  Entry& entry = open_.emplace(job.id(), Entry{Session(job, log_store_.folder_of(job.id()), send_)})
                     .first->second;
  if (wire::has_ended(job)) {
    entry.stored_bytes = entry.session.log().disk_bytes();
  } else {
    entry.session.set_limit(log_store_.limit_among({}));
  }
  return entry.session;
}

void Sessions::open_active(const wire::Job& job, const wire::JobSpec& spec, Time now) {
  Session& session = open(job);
  if (spec.stdio().owed()) session.await_owed_viewer(now + time_for_a_reader);
  if (spec.kill_on_detach()) open_.at(job.id()).needs_owner_from = now + time_for_an_owner;
}

Session* Sessions::find(uint64_t job) {
  const auto found = open_.find(job);
  return found == open_.end() ? nullptr : &found->second.session;
}

void Sessions::update(const wire::Job& job) {
  if (wire::is_task(job.id()) && !wire::has_ended(job))
    open(job).join(open_.at(wire::whole_job(job.id())).session);
  if (Session* const session = find(job.id())) session->update(job);
  store_if_ended(job.id());
}

void Sessions::store_if_ended(uint64_t job) {
  const auto found = open_.find(job);
  if (found == open_.end() || !wire::has_ended(found->second.session.job())) return;
  Entry& entry = found->second;
  entry.session.trim();
  const uint64_t bytes = entry.session.log().disk_bytes();
  if (std::exchange(entry.stored_bytes, bytes) != bytes)
    log_store_.add_finished(entry.session.job(), bytes);
  if (entry.session.is_watched() || entry.session.awaits_viewer()) return;
  // After the doctor, `last` must still mean the job that the user is worried about.
  const bool is_trial = entry.session.job().is_trial();
  open_.erase(found);
  if (is_trial) log_store_.discard(job);
}

void Sessions::node_linked(const std::string& node) {
  for (auto& [id, entry] : open_) entry.session.node_linked(node);
}

void Sessions::on_news(const std::string& node, wire::FromStep& news) {
  Session* const session = find(news.id().job());
  const bool is_current = session != nullptr && session->job().state() == wire::RUNNING &&
                          session->job().attempt() == news.id().attempt();
  if (news.has_input_taken() && is_current) session->input_taken(node, news.input_taken());
  if (!news.has_output()) return;
  if (is_current) return session->add_output(node, news, log_store_.has_room(news.ByteSizeLong()));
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
  store_if_ended(found->first);
}

void Sessions::tick(Time now) {
  std::vector<uint64_t> sizes;
  for (const auto& [id, entry] : open_) {
    if (entry.session.job().state() == wire::RUNNING)
      sizes.push_back(entry.session.log().disk_bytes());
  }
  const uint64_t limit = log_store_.limit_among(sizes);
  std::vector<uint64_t> ended;
  for (auto& [id, entry] : open_) {
    wire::has_ended(entry.session.job()) ? ended.push_back(id) : entry.session.set_limit(limit);
    entry.session.tick(now);
  }
  for (const uint64_t id : ended) store_if_ended(id);
  log_store_.prune(std::reduce(sizes.begin(), sizes.end()),
                   [this](uint64_t job) { return open_.contains(job); });
}

std::vector<uint64_t> Sessions::forsaken(Time now) const {
  std::vector<uint64_t> jobs;
  for (const auto& [id, entry] : open_) {
    const wire::Job& job = entry.session.job();
    if (entry.needs_owner_from && now >= *entry.needs_owner_from && !entry.session.has_owner() &&
        !job.ending() && !wire::has_ended(job)) {
      jobs.push_back(id);
    }
  }
  return jobs;
}

}  // namespace beo::controller
