#include "daemon/controller/store/recovery.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <set>
#include <sstream>

#include "lib/base/log.h"
#include "lib/base/os/files.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/joblog/job_log.h"
#include "lib/wire/task_id.h"

namespace beo::controller {
namespace {

// A larger one is checked with each backup instead.
constexpr uint64_t largest_checked_at_start = 8 << 20;

constexpr const char* what_is_lost =
    "later jobs are ended and keep only their logs, and those that were queued are cancelled";

void tell_user(const ControllerFolder& folder, const std::string& notice) {
  log("{}", notice);
  replace_file(folder.notice(), notice);
}

void restore(const ControllerFolder& folder, bool is_damaged) {
  const std::string database = folder.database();
  const std::string copy = database + ".restored";
  const bool is_old = file_exists(folder.backup_is_old());
  try {
    unlink((copy + "-wal").c_str());
    std::filesystem::copy_file(folder.backup(), copy,
                               std::filesystem::copy_options::overwrite_existing);
    Store(copy, true).set_value(outdated_fact, is_old ? "yes" : "");
  } catch (const std::runtime_error& error) {
    unlink(copy.c_str());
    const bool is_damaged_too = dynamic_cast<const DamagedDatabase*>(&error) != nullptr;
    throw Error(
        fmt::format("{} is {}, and {}", database, is_damaged ? "damaged" : "gone",
                    file_exists(folder.backup())
                        ? "its backup cannot be restored: " +
                              std::string(is_damaged_too ? "it is damaged too" : error.what())
                        : "has no backup yet"),
        fmt::format("to go on with the logs alone, and add the nodes again: mkdir {0}/old "
                    "&& mv {0}/beo.db* {0}/old",
                    shell_quote(folder.path())));
  }
  for (const char* suffix : {"-wal", ""})
    std::ignore = rename((database + suffix).c_str(), (database + ".damaged" + suffix).c_str());
  if (rename(copy.c_str(), database.c_str()) != 0) throw_errno("cannot restore " + database);
  struct stat backup{};
  stat(folder.backup().c_str(), &backup);
  tell_user(folder,
            fmt::format("{} was {}, and is restored from its backup of {}; {}", database,
                        is_damaged ? "damaged" : "gone", format_time(backup.st_mtime * 1000),
                        is_old ? what_is_lost : "nothing is lost"));
}

Store::Milestone last_milestone(const ControllerFolder& folder) {
  int64_t job = 0;
  uint64_t progress = 0;
  std::istringstream(read_value(folder.milestone())) >> job >> progress;
  return {static_cast<uint64_t>(job), progress};
}

// Folders are named "12", or "12.7" for a task.
void adopt_logs(const ControllerFolder& folder, Store& store) {
  std::map<uint64_t, std::string> logs;
  std::set<uint64_t> arrays;
  for (const std::string& name : list_folder(folder.job_logs())) {
    const auto parts = split(name, '.');
    const int64_t job = parse_integer(parts[0]).value_or(0);
    const int64_t index = parts.size() == 2 ? parse_integer(parts[1]).value_or(-1) : -1;
    if (job <= 0 || job > INT32_MAX) continue;
    if (index >= 0) arrays.insert(job);
    logs[index >= 0 ? wire::task_id(job, index) : job] = folder.job_logs() + "/" + name;
  }
  for (const auto& [id, path] : logs) {
    if (!store.job(id)) store.add_lost_job(id, arrays.contains(id), JobLog::bytes_in(path));
  }
}

}  // namespace

std::unique_ptr<Store> recover_store(const ControllerFolder& folder) {
  const uint64_t bytes = file_bytes(folder.database());
  std::unique_ptr<Store> store;
  if (bytes != 0 || !file_exists(folder.backup())) {
    try {
      store = std::make_unique<Store>(folder.database(), bytes <= largest_checked_at_start ||
                                                             file_exists(folder.check_is_due()));
    } catch (const DamagedDatabase& error) {
      log("{}", error.what());
    }
  }
  // A young database is all in its write-ahead log, and looks new without that.
  if (store && store->value("cluster").empty() && file_exists(folder.backup())) store.reset();
  if (store && !store->value("cluster").empty() && !store->has_reached(last_milestone(folder))) {
    if (file_exists(folder.backup()) && !file_exists(folder.backup_is_old())) {
      store.reset();
    } else {
      store->set_value(outdated_fact, "yes");
      tell_user(folder, folder.database() + " has lost its latest changes; " + what_is_lost);
    }
  }
  const bool is_restored = !store;
  if (is_restored) {
    restore(folder, file_exists(folder.database()));
    store = std::make_unique<Store>(folder.database());
  }
  unlink(folder.check_is_due().c_str());
  unlink(folder.milestone().c_str());
  const uint64_t last_job = parse_integer(read_value(folder.last_job())).value_or(0);
  const bool is_new = store->value("cluster").empty();
  if (is_restored || is_new || last_job >= store->next_job()) {
    const uint64_t first_unknown = store->next_job();
    adopt_logs(folder, *store);
    for (uint64_t id = first_unknown; id <= last_job && !is_new; ++id) {
      if (!store->job(id)) store->add_lost_job(id, false, 0);
    }
    store->skip_ids_up_to(last_job);
  }
  if (is_new && store->next_job() > 1)
    tell_user(
        folder,
        folder.database() +
            " was gone, and had no backup; the logs are kept, but the nodes must be added again");
  return store;
}

}  // namespace beo::controller
