#include "daemon/step/pmi/mpi_progress.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/text.h"
#include "lib/pmi/notes.h"

namespace beo::step {
namespace {

// From the call of MPI_Abort, for the library to print its message.
constexpr Millis time_to_abort{250};

}  // namespace

bool MpiProgress::is_in_program() const {
  pollfd end{process_.get(), POLLIN, 0};
  return phase_ == wire::INITIALIZED && process_ && poll(&end, 1, 0) == 0;
}

uint32_t MpiProgress::on_init(pid_t program, bool has_peers) {
  if (has_failed()) throw Error("started another MPI program after it had aborted");
  if (is_in_program()) {
    if (program == pid_) return programs_;  // MPI sessions start the library anew
    throw Error("started a second MPI program beside its first, and a rank has room for one");
  }
  if (phase_ == wire::INITIALIZED && has_peers)
    throw Error("started another MPI program, though its last one had not called MPI_Finalize");
  forget_program();
  pid_ = program;
  process_.reset(static_cast<int>(syscall(SYS_pidfd_open, program, 0)));
  std::ignore = symlink(std::to_string(program).c_str(), link_.c_str());
  phase_ = wire::INITIALIZED;
  by_library_ = has_quit_ = false;
  return ++programs_;
}

void MpiProgress::on_finalize() {
  if (phase_ == wire::INITIALIZED && !has_quit_) phase_ = wire::FINALIZED;
}

void MpiProgress::on_abort(int code, bool by_library) {
  kill_at_ = Clock::now();
  if (std::exchange(phase_, wire::ABORTED) == wire::ABORTED) return;
  abort_code_ = code;
  by_library_ = by_library;
}

void MpiProgress::on_note(std::string_view note) {
  if (has_failed()) return;
  if (const std::string_view start = pmi::note::abort; note.starts_with(start)) {
    on_abort(static_cast<int>(parse_integer(note.substr(start.size())).value_or(1)), false);
    kill_at_ = Clock::now() + time_to_abort;
  }
  by_library_ = by_library_ || note == pmi::note::fatal;
  has_quit_ = has_quit_ || note == pmi::note::quit;
}

void MpiProgress::on_protocol_error(const std::string& what) {
  if (!has_failed()) protocol_error_ = what;
  kill_at_ = Clock::now();
}

void MpiProgress::arm(Poller& poller) {
  poller.on(process_.get(), POLLIN, [this, watched = programs_] {
    if (watched != programs_) return;
    forget_program();
    if (has_failed()) kill_at_ = Clock::now();
  });
  if (kill_at_ > Clock::now()) poller.wake_at(kill_at_);
}

void MpiProgress::forget_program() {
  process_.reset();
  if (std::exchange(pid_, 0) != 0) unlink(link_.c_str());
}

void MpiProgress::conclude(wire::RankExit& exit) {
  forget_program();
  exit.set_phase(phase_);
  exit.set_programs(programs_);
  exit.set_by_library(by_library_);
  exit.set_pmi_error(protocol_error_);
  if (!has_failed()) return;
  exit.clear_signal();  // ours
  exit.set_exit_code(protocol_error_.empty() ? abort_code_ : exit_code::failure);
}

}  // namespace beo::step
