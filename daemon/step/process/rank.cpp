#include "daemon/step/process/rank.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "daemon/step/process/descendants.h"
#include "lib/base/error.h"
#include "lib/base/os/fd.h"
#include "lib/mpi/stdio_variables.h"
#include "lib/wire/job.pb.h"

namespace beo::step {
namespace {

void set_window(int terminal, const wire::WindowSize& window) {
  const winsize size{static_cast<uint16_t>(window.rows() != 0 ? window.rows() : 24),
                     static_cast<uint16_t>(window.columns() != 0 ? window.columns() : 80)};
  ioctl(terminal, TIOCSWINSZ, &size);
}

// The two ends of one of a rank's streams. Ours does not block.
struct StdioPair {
  Fd ours;
  Fd theirs;
};

StdioPair output_pipe() {
  Pipe pipe = make_pipe();
  set_nonblocking(pipe.read.get());
  return {std::move(pipe.read), std::move(pipe.write)};
}

StdioPair input_pipe() {
  Pipe pipe = make_pipe();
  set_nonblocking(pipe.write.get());
  return {std::move(pipe.write), std::move(pipe.read)};
}

// Nothing when the machine has run out of terminals. A `transparent` one changes no byte.
std::optional<StdioPair> open_terminal(const wire::WindowSize& window, bool transparent) {
  constexpr int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  Fd master(posix_openpt(flags | O_NONBLOCK));
  if (!master || unlockpt(master.get()) != 0) return std::nullopt;
  Fd slave(ioctl(master.get(), TIOCGPTPEER, flags));
  termios modes{};
  if (!slave || tcgetattr(slave.get(), &modes) != 0) return std::nullopt;
  modes.c_iflag |= IUTF8;
  if (transparent) modes.c_oflag &= ~OPOST;
  tcsetattr(slave.get(), TCSANOW, &modes);
  set_window(master.get(), window);
  return StdioPair{std::move(master), std::move(slave)};
}

std::string list_pipes(const std::list<OutputStream>& outputs) {
  std::string entry = std::string(output_pipes_variable) + "=:";
  for (const OutputStream& output : outputs) {
    if (struct stat pipe{}; fstat(output.fd(), &pipe) == 0)
      entry += std::to_string(pipe.st_ino) + ":";
  }
  return entry;
}

double seconds(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

// Those that a terminal sends to a whole pipeline. Any other would kill a script's helpers.
bool is_for_the_group(int signal) {
  return signal == SIGINT || signal == SIGQUIT || signal == SIGHUP || signal == SIGSTOP ||
         signal == SIGTSTP || signal == SIGCONT || signal == SIGKILL;
}

}  // namespace

Fd Rank::open_output(bool is_stderr, const wire::Stdio& stdio) {
  std::optional<StdioPair> pair;
  if (is_stderr ? stdio.err_is_terminal() : stdio.out_is_terminal() || stdio.is_static()) {
    pair = open_terminal(stdio.window(), true);
  }
  if (!pair) pair = output_pipe();
  outputs_.emplace_back(std::move(pair->ours), OutputStream::Source{number(), is_stderr}, uplink_,
                        recent_);
  return std::move(pair->theirs);
}

Fd Rank::open_interactive(const wire::Stdio& stdio, InputStream& input) {
  auto pair = open_terminal(stdio.window(), false);
  if (!pair) throw_errno("cannot open a terminal on {host}");
  input.open(Fd(fcntl(pair->ours.get(), F_DUPFD_CLOEXEC, 0)), true);
  outputs_.emplace_back(std::move(pair->ours), OutputStream::Source{number(), false, true}, uplink_,
                        recent_);
  return std::move(pair->theirs);
}

void Rank::start(const wire::JobSpec& job, Launch launch, InputStream* input) {
  const wire::Command& command = launch.command;
  if (job.demand().memory_per_rank() != 0 && !job.is_script())
    limit_.emplace(job.demand().memory_per_rank());
  Child child{.argv = {command.argv().begin(), command.argv().end()},
              .pmi = launch.pmi.get(),
              .controlling_terminal = input != nullptr && job.stdio().interactive(),
              .caller = &command,
              .searches_directory = place_.is_spawned(),
              .cpus = {place_.cpus().begin(), place_.cpus().end()},
              .cgroup = limit_ ? limit_->cgroup() : "",
              .mark = limit_ ? limit_->mark() : 0};
  std::array<Fd, 3> theirs;
  if (child.controlling_terminal) {
    theirs[0] = open_interactive(job.stdio(), *input);
    child.stdio.fill(theirs[0].get());
  } else {
    if (input != nullptr && job.stdio().no_input()) {
      input->close();
    } else if (input != nullptr) {
      StdioPair pipe = input_pipe();
      theirs[0] = std::move(pipe.theirs);
      input->open(std::move(pipe.ours), false);
    }
    theirs[1] = open_output(false, job.stdio());
    if (!job.stdio().is_merged()) theirs[2] = open_output(true, job.stdio());
    child.stdio = {theirs[0].get(), theirs[1].get(), theirs[theirs[2] ? 2 : 1].get()};
    if (!job.demand().takes_no_slot()) launch.environment.push_back(list_pipes(outputs_));
  }
  session_ = pid_ = start_child(child, launch.environment);
}

void Rank::arm(Poller& poller) {
  for (OutputStream& output : outputs_) output.arm(poller);
  if (is_running()) mpi_.arm(poller);
  if (limit_) limit_->arm(poller);
}

void Rank::overhear(pid_t pid) {
  if (limit_) limit_->reaped(pid);
}

void Rank::tick(Time now) {
  if (limit_ && session_ != 0) limit_->tick(session_, now);
  for (OutputStream& output : outputs_) output.tick(now);
  if (mpi_.is_due_to_be_killed(now)) signal(SIGKILL);
}

void Rank::signal(int number) const {
  if (!is_running()) return;
  if (is_for_the_group(number)) return signal_child(pid_, number);
  signal_handlers(pid_, number);
}

void Rank::resize(const wire::WindowSize& window) const {
  for (const OutputStream& output : outputs_) set_window(output.fd(), window);
}

bool Rank::has_open_output() const {
  return std::ranges::any_of(outputs_, [](const OutputStream& it) { return it.fd() >= 0; });
}

void Rank::print(const std::string& text) {
  for (OutputStream& output : outputs_) output.drain();
  if (!outputs_.empty()) outputs_.back().add(text);
}

wire::RankExit Rank::reaped(int status, const rusage& usage) {
  pid_ = 0;
  for (OutputStream& output : outputs_) output.drain();

  wire::RankExit exit;
  exit.set_rank(number());
  exit.set_victim(victim_);
  if (WIFSIGNALED(status)) {
    exit.set_signal(WTERMSIG(status));
  } else {
    exit.set_exit_code(WEXITSTATUS(status));
  }
  mpi_.conclude(exit);
  exit.set_cpu_seconds(seconds(usage.ru_utime) + seconds(usage.ru_stime));
  exit.set_peak_memory_bytes(static_cast<uint64_t>(usage.ru_maxrss) * 1024);
  if (!victim_ && (status != 0 || exit.phase() != wire::FINALIZED)) exit.set_last_lines(recent_);
  if (limit_) limit_->examine(exit);
  was_out_of_memory_ = exit.out_of_memory();
  return exit;
}

bool Rank::have_leftovers_exceeded_limit() const {
  return !is_running() && !was_out_of_memory_ && limit_ && limit_->was_exceeded();
}

void Rank::close_streams() {
  limit_.reset();
  for (OutputStream& output : outputs_) {
    output.drain();
    output.close();
  }
}

}  // namespace beo::step
