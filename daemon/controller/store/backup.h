// Keeps a copy of the database beside it, for recovery.h. The copy is made a little at each tick,
// and replaces the last one only after a thread has found it sound.
#pragma once

#include <future>
#include <optional>

#include "daemon/controller/store/store.h"
#include "lib/base/os/fd.h"
#include "lib/state/places.h"

namespace beo::controller {

class Backup {
 public:
  Backup(ControllerFolder folder, Store& store);
  Backup(const Backup&) = delete;

  void tick(Time now);

  // For a controller that exits. It leaves a large database alone, unless that has been deleted.
  void finish();

  // Whether the controller must exit, so that the next one restores the backup.
  [[nodiscard]] bool is_needed() const;

 private:
  void note_write(bool concerns_nodes);
  void note_job(uint64_t id);
  void copy(int pages);
  void take_verdict();

  ControllerFolder folder_;
  Store& store_;
  Fd last_job_;
  Fd milestone_;
  std::optional<Database> target_;
  std::optional<Database::Copy> copy_;
  std::future<bool> verdict_;  // false if the copy shows damage
  Time last_start_;
  Time last_seen_ = Clock::now();  // the database's file
  bool is_marked_as_old_;
  bool has_changes_;
  bool has_node_changes_ = false;
  bool has_found_damage_ = false;
};

}  // namespace beo::controller
