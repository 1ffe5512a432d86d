#include "daemon/controller/output/log_store.h"

#include <algorithm>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/log.h"
#include "lib/base/os/files.h"
#include "lib/wire/task_id.h"

namespace beo::controller {
namespace {

constexpr uint64_t least_reserve = 2 << 20;
constexpr uint64_t most_reserve = 64 << 20;
constexpr int removed_at_a_time = 64;
constexpr std::chrono::minutes uptime_interval{10};

}  // namespace

uint64_t share_of(uint64_t room, std::vector<uint64_t> sizes) {
  std::ranges::sort(sizes, std::greater());
  for (; sizes.size() > 1 && sizes.back() < room / sizes.size(); sizes.pop_back())
    room -= sizes.back();
  return room / std::max<size_t>(1, sizes.size());
}

LogStore::LogStore(std::string folder, Store& store, const wire::Settings& settings)
    : folder_(std::move(folder)),
      store_(store),
      settings_(settings),
      saved_uptime_(store.uptime()) {
  make_folders(folder_);
  reserve_ = std::clamp(capacity_bytes(folder_) / 10, least_reserve, most_reserve);
}

std::string LogStore::folder_of(uint64_t job) const { return folder_ + "/" + wire::job_label(job); }

uint64_t LogStore::limit_among(std::vector<uint64_t> sizes) const {
  return std::min(settings_.log_job_bytes(),
                  share_of(settings_.log_total_bytes(), std::move(sizes)));
}

bool LogStore::has_room(uint64_t bytes) const { return free_bytes(folder_) >= reserve_ + bytes; }

void LogStore::add_finished(const wire::Job& job, uint64_t bytes) {
  if (ArrayLogs* const logs = wire::is_task(job.id()) ? array(wire::whole_job(job.id())) : nullptr)
    logs->set(job.id(), bytes, job.state() == wire::SUCCEEDED, settings_.log_job_bytes());
  // Summing again after each job would take ever longer.
  if (total_ && bytes == job.log_bytes()) {
    *total_ += bytes;
    return;
  }
  total_.reset();
  try {
    if (bytes != job.log_bytes()) store_.set_log_bytes(job.id(), bytes);
  } catch (const Error& error) {  // it counts with its earlier size
    log("job {}: {}", wire::job_label(job.id()), error.what());
  }
}

void LogStore::open_array(uint64_t array) {
  ArrayLogs& logs = arrays_[array];
  for (const auto& kept : store_.logs_of_tasks(array))
    logs.set(kept.job, kept.bytes, kept.has_succeeded, settings_.log_job_bytes());
}

ArrayLogs* LogStore::array(uint64_t id) {
  const auto found = arrays_.find(id);
  return found == arrays_.end() ? nullptr : &found->second;
}

void LogStore::trim_array(uint64_t id, const IsNeeded& is_needed) try {
  const ArrayLogs* const logs = array(id);
  if (logs == nullptr) return;
  while (const auto next = logs->next_to_remove(settings_.log_job_bytes(), is_needed))
    remove_log(next->task, next->bytes);
} catch (const Error& error) {
  log("job {}: {}", id, error.what());
}

// The files go first, which on a full disk makes room for the rest.
void LogStore::remove_log(uint64_t job, uint64_t bytes) {
  remove_tree(folder_of(job));
  if (ArrayLogs* const logs = array(wire::whole_job(job))) logs->set(job, 0, true, 0);
  store_.mark_log_removed(job);
  if (total_) *total_ -= std::min(*total_, bytes);
}

wire::Deleted LogStore::remove(const wire::Delete& request) {
  wire::Deleted deleted;
  auto logs =
      store_.logs_of_tasks(request.job(), request.is_dry_run() ? -1 : 16 * removed_at_a_time);
  deleted.set_has_more(!logs.empty() && !request.is_dry_run());
  if (!deleted.has_more())
    logs.push_back({.job = request.job(), .bytes = store_.log_bytes(request.job())});
  for (const auto& kept : logs) {
    deleted.set_log_bytes(deleted.log_bytes() + kept.bytes);
    if (!request.is_dry_run() && (kept.bytes != 0 || file_exists(folder_of(kept.job))))
      remove_log(kept.job, kept.bytes);
  }
  if (!request.is_dry_run() && !request.keeps_record() && !deleted.has_more())
    deleted.set_has_more(!store_.remove_job(request.job()));
  return deleted;
}

// The date may jump by years, so a log ages by the time that controllers have run.
void LogStore::prune(uint64_t running_bytes, const IsNeeded& is_needed) {
  if (!total_) total_ = store_.total_log_bytes();
  const Millis max_age(settings_.log_max_age_ms());
  const Millis uptime = store_.uptime();
  uint64_t spared = 0;  // these go when their readers are done, and no other log in their place
  for (const auto& [id, logs] : arrays_)
    spared += logs.bytes() - std::min(logs.bytes(), settings_.log_job_bytes());
  for (const auto& kept : store_.oldest_logs(removed_at_a_time)) {
    if (*total_ + running_bytes <= settings_.log_total_bytes() + spared &&
        uptime - kept.ended_uptime <= max_age)
      break;
    is_needed(kept.job) ? void(spared += kept.bytes) : remove_log(kept.job, kept.bytes);
  }
  if (uptime < saved_uptime_ + uptime_interval) return;
  saved_uptime_ = uptime;
  store_.save_uptime();
}

}  // namespace beo::controller
