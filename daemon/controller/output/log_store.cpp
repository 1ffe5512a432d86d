#include "daemon/controller/output/log_store.h"

#include <algorithm>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/log.h"
#include "lib/base/os/files.h"
#include "lib/wire/task_id.h"

namespace beo::controller {
namespace {

constexpr uint64_t database_reserve = 2 << 20;
constexpr int removed_at_a_time = 64;

}  // namespace

LogStore::LogStore(std::string folder, Store& store, const wire::Settings& settings)
    : folder_(std::move(folder)), store_(store), settings_(settings) {
  make_folders(folder_);
}

std::string LogStore::folder_of(uint64_t job) const { return folder_ + "/" + wire::job_label(job); }

uint64_t LogStore::limit_among(std::vector<uint64_t> sizes) const {
  std::ranges::sort(sizes, std::greater());
  uint64_t room = settings_.log_total_bytes();
  for (; sizes.size() > 1 && sizes.back() < room / sizes.size(); sizes.pop_back())
    room -= sizes.back();
  return std::min(settings_.log_job_bytes(), room / std::max<size_t>(1, sizes.size()));
}

bool LogStore::has_room(uint64_t bytes) const {
  return free_bytes(folder_) >= database_reserve + bytes;
}

void LogStore::add_finished(const wire::Job& job, uint64_t bytes) {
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

void LogStore::discard(uint64_t job) {
  total_.reset();
  remove_tree(folder_of(job));
  try {
    store_.remove_job(job);
  } catch (const Error& error) {
    log("job {}: {}", wire::job_label(job), error.what());
  }
}

void LogStore::prune(uint64_t running_bytes, const std::function<bool(uint64_t)>& is_open) {
  if (!total_) total_ = store_.total_log_bytes();
  const int64_t too_old = unix_millis() - static_cast<int64_t>(settings_.log_max_age_ms());
  uint64_t spared = 0;  // these go when their viewers have left, and no newer log in their place
  for (const auto& kept : store_.oldest_logs(removed_at_a_time)) {
    if (*total_ + running_bytes <= settings_.log_total_bytes() + spared && kept.ended_ms >= too_old)
      return;
    if (is_open(kept.job)) {
      spared += kept.bytes;
      continue;
    }
    remove_tree(folder_of(kept.job));
    store_.mark_log_removed(kept.job);
    *total_ -= std::min(*total_, kept.bytes);
  }
}

}  // namespace beo::controller
