// How far one rank has come in MPI. The MPI program need not be the rank's own process: a shell
// may run several in turn. So this follows the process that said "init" last.
#pragma once

#include <sys/types.h>
#include <optional>
#include <string>

#include "lib/base/os/fd.h"
#include "lib/base/os/poller.h"
#include "lib/wire/job.pb.h"

namespace beo::step {

class MpiProgress {
 public:
  // `link` is where to publish the program's id; see lib/pmi/notes.h.
  void set_link(std::string link) { link_ = std::move(link); }

  // Returns how many programs the rank has started. Throws if the last one is not over.
  uint32_t on_init(pid_t program, bool has_peers);
  void on_finalize();
  void on_abort(int code, bool by_library);
  void on_note(std::string_view note);
  void on_protocol_error(const std::string& what);

  void arm(Poller& poller);

  // A library that aborts leaves it to the process manager to end the rank.
  [[nodiscard]] bool is_due_to_be_killed(Time now) const { return kill_at_ && now >= *kill_at_; }
  [[nodiscard]] bool has_failed() const { return kill_at_.has_value(); }
  [[nodiscard]] bool is_in_program() const;
  [[nodiscard]] pid_t program() const { return process_ ? pid_ : 0; }

  // Adds what it knows to a record that has the rank's own status.
  void conclude(wire::RankExit& exit);

 private:
  void forget_program();

  std::string link_;
  pid_t pid_ = 0;
  Fd process_;  // a pidfd, until that process has ended
  uint32_t programs_ = 0;
  wire::MpiPhase phase_ = wire::BEFORE_INIT;
  int abort_code_ = 0;
  bool by_library_ = false;
  bool has_quit_ = false;
  std::string protocol_error_;
  std::optional<Time> kill_at_;
};

}  // namespace beo::step
