#include "daemon/controller/api/overviews.h"

#include <cmath>

#include "daemon/controller/api/node_requests.h"
#include "lib/wire/job_facts.h"

namespace beo::controller {
namespace {

constexpr size_t seconds_of_history = 240;
constexpr char no_reading = '\xff';
constexpr size_t queued_listed = 200;
constexpr uint64_t finished_listed = 100;
constexpr int words_listed = 40;

wire::Job abridged(wire::Job job) {
  job.clear_machinefile();
  if (job.argv_size() > words_listed)
    job.mutable_argv()->DeleteSubrange(words_listed, job.argv_size() - words_listed);
  return job;
}

}  // namespace

void Overviews::subscribe(Client& client, const wire::Subscribe& request) {
  Subscriber& subscriber = subscribers_[&client];
  subscriber.job = request.job();
  send(client, subscriber, describe());
}

void Overviews::job_changed(bool has_ended) {
  has_news_ = true;
  if (has_ended) ++endings_;
}

void Overviews::record_history() {
  std::erase_if(histories_,
                [&](const auto& it) { return nodes_.roster.find(it.first) == nullptr; });
  for (const Node* node : nodes_.roster.all()) {
    std::string& history = histories_[node->name()];
    if (history.size() == seconds_of_history) history.erase(0, 1);
    history +=
        node->linked ? static_cast<char>(std::lround(node->sample.cpu_percent())) : no_reading;
  }
}

wire::Overview Overviews::describe() const {
  wire::Overview overview;
  overview.mutable_nodes()->Swap(list_nodes(nodes_, jobs_.active).mutable_nodes());
  for (wire::NodeInfo& node : *overview.mutable_nodes()) {
    wire::NodeRecord& record = *node.mutable_record();
    record.clear_revival();
    record.clear_log_path();
    if (!node.linked()) *node.mutable_sample() = nodes_.roster.find(record.name())->sample;
    if (histories_.contains(record.name())) node.set_cpu_history(histories_.at(record.name()));
  }
  for (const wire::Job* job : jobs_.active.running()) *overview.add_active() = abridged(*job);
  for (const wire::Job* job : jobs_.active.queued(queued_listed))
    *overview.add_active() = abridged(*job);
  overview.set_queued(jobs_.active.queued().size());
  for (wire::JobProcesses& processes : jobs_.active.processes())
    *overview.add_processes() = std::move(processes);
  return overview;
}

void Overviews::send(Client& client, Subscriber& subscriber, wire::Overview overview) const {
  if (const Session* const session = sessions_.find(subscriber.job)) {
    overview.set_job(subscriber.job);
    for (const auto& [rank, time] : session->last_outputs())
      (*overview.mutable_quiet_ms())[rank] =
          std::chrono::duration_cast<Millis>(Clock::now() - time).count();
  }
  if (std::exchange(subscriber.endings_told, endings_) != endings_) {
    wire::JobList& finished = *overview.mutable_finished();
    for (wire::Job& job : jobs_.store.last_finished(finished_listed)) {
      if (!job.is_trial()) *finished.add_jobs() = abridged(std::move(job));
    }
  }
  wire::Reply reply;
  *reply.mutable_overview() = std::move(overview);
  client.send(reply);
}

void Overviews::tick(Time now) {
  const bool is_due = now >= next_second_;
  if (is_due) {
    next_second_ = std::max(next_second_, now - Millis(500)) + std::chrono::seconds(1);
    record_history();
  }
  if ((!std::exchange(has_news_, false) && !is_due) || subscribers_.empty()) return;
  const wire::Overview overview = describe();
  for (auto& [client, subscriber] : subscribers_) {
    if (client->channel->backlog() == 0) send(*client, subscriber, overview);  // a slow one skips
  }
}

}  // namespace beo::controller
