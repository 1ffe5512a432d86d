#include "daemon/controller/store/backup.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "lib/base/log.h"
#include "lib/base/os/files.h"

namespace beo::controller {
namespace {

constexpr int pages_a_tick = 2048;
// On average, backups write no more than this. Nodes and keys are harder to replace than records.
constexpr uint64_t bytes_a_ms = 100;
constexpr uint64_t bytes_a_ms_for_nodes = 5000;
constexpr uint64_t room_to_spare = 8 << 20;
constexpr uint64_t largest_at_exit = 32 << 20;
// Whoever deletes the whole folder is not to find new files in it.
constexpr Millis time_to_delete_all{1000};

bool check_and_keep(const std::string& copy, const std::string& backup) {
  try {
    const Store checked(copy, true);
  } catch (const DamagedDatabase&) {
    return false;
  }
  if (fsync(open_file(copy, O_RDONLY).get()) != 0 || rename(copy.c_str(), backup.c_str()) != 0)
    throw_errno("cannot write " + backup);
  return true;
}

}  // namespace

Backup::Backup(ControllerFolder folder, Store& store)
    : folder_(std::move(folder)),
      store_(store),
      last_job_(open(folder_.last_job().c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)),
      milestone_(open(folder_.milestone().c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)),
      is_marked_as_old_(file_exists(folder_.backup_is_old())),
      has_changes_(is_marked_as_old_ || !file_exists(folder_.backup())) {
  store_.on_write = std::bind_front(&Backup::note_write, this);
  store_.on_new_job = std::bind_front(&Backup::note_job, this);
  store_.on_sync = [this](Store::Milestone reached) {
    const std::string text =
        fmt::format("{:20} {:20}\n", static_cast<int64_t>(reached.job), reached.progress);
    std::ignore = pwrite(milestone_.get(), text.data(), text.size(), 0);
  };
  note_job(store_.next_job() - 1);
}

void Backup::note_write(bool concerns_nodes) {
  has_changes_ = true;
  has_node_changes_ = has_node_changes_ || concerns_nodes;
  is_marked_as_old_ = is_marked_as_old_ || touch(folder_.backup_is_old());
}

void Backup::note_job(uint64_t id) {
  const std::string text = std::to_string(id) + "\n";
  std::ignore = pwrite(last_job_.get(), text.data(), text.size(), 0);
}

void Backup::tick(Time now) {
  const uint64_t bytes = file_bytes(folder_.database());
  if (bytes != 0) last_seen_ = now;
  if (verdict_.valid() && verdict_.wait_for(Millis(0)) == std::future_status::ready) take_verdict();
  if (verdict_.valid() || bytes == 0) return;
  if (!copy_) {
    const Millis pause(bytes / (has_node_changes_ ? bytes_a_ms_for_nodes : bytes_a_ms));
    if (!has_changes_ || (last_start_ != Time() && now < last_start_ + pause)) return;
    last_start_ = now;
    if (free_bytes(folder_.path()) < bytes + room_to_spare) return;
  }
  copy(pages_a_tick);
}

void Backup::copy(int pages) {
  const std::string path = folder_.backup() + ".new";
  try {
    if (!copy_) {
      for (const char* suffix : {"", "-wal"}) unlink((path + suffix).c_str());
      target_.emplace(path).execute_script(
          "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF");
      copy_.emplace(store_.database(), *target_);
    }
    if (!copy_->step(pages)) return;
    copy_.reset();
    target_.reset();
    verdict_ = std::async(std::launch::async, check_and_keep, path, folder_.backup());
    has_changes_ = has_node_changes_ = false;
  } catch (const std::runtime_error& error) {
    log("no backup of the database: {}", error.what());
    copy_.reset();
    target_.reset();
    unlink(path.c_str());
  }
}

void Backup::take_verdict() {
  try {
    has_found_damage_ = !verdict_.get();
    if (!has_found_damage_ && !has_changes_) {
      unlink(folder_.backup_is_old().c_str());
      is_marked_as_old_ = false;
    }
  } catch (const Error& error) {
    log("no backup of the database: {}", error.what());
    has_changes_ = true;
  }
}

bool Backup::is_needed() const {
  return has_found_damage_ || store_.database().has_met_damage() ||
         (Clock::now() > last_seen_ + time_to_delete_all && file_bytes(folder_.database()) == 0);
}

void Backup::finish() {
  if (!file_exists(folder_.path())) return;
  const bool is_small = file_bytes(folder_.database()) <= largest_at_exit;
  if (is_small && verdict_.valid()) take_verdict();
  if (is_small && has_changes_ && !has_found_damage_) copy(-1);
  if (is_small && verdict_.valid()) take_verdict();
  if (has_found_damage_ || store_.database().has_met_damage()) touch(folder_.check_is_due());
}

}  // namespace beo::controller
