#include "tests/cluster/harness/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <thread>

#include "lib/base/error.h"
#include "lib/base/os/fd.h"
#include "lib/base/os/files.h"
#include "lib/base/os/process.h"

namespace beo::testing {
namespace {

// stdin, stdout and stderr, seen from both sides.
struct Channels {
  std::array<Fd, 3> ours;
  std::array<Fd, 3> theirs;
  Fd terminal;
};

Fd copy_of(const Fd& fd) { return Fd(fcntl(fd.get(), F_DUPFD_CLOEXEC, 0)); }

void set_size(const Fd& terminal, TerminalSize size) {
  const winsize window{.ws_row = size.rows, .ws_col = size.columns};
  if (ioctl(terminal.get(), TIOCSWINSZ, &window) != 0) throw_errno("cannot size the terminal");
}

Channels open_pipes() {
  Channels channels;
  for (int fd = 0; fd < 3; ++fd) {
    Pipe pipe = make_pipe();
    fchmod(pipe.read.get(), 0666);  // or a command that changes user cannot open /dev/stdout
    channels.ours[fd] = std::move(fd == STDIN_FILENO ? pipe.write : pipe.read);
    channels.theirs[fd] = std::move(fd == STDIN_FILENO ? pipe.read : pipe.write);
  }
  return channels;
}

Channels open_terminal(TerminalSize size, std::optional<uid_t> owner) {
  Fd master = open_file("/dev/ptmx", O_RDWR | O_NOCTTY);
  unlockpt(master.get());
  const Fd slave(ioctl(master.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
  if (!slave || (owner && fchown(slave.get(), *owner, -1) != 0)) throw_errno("cannot open a pty");
  set_size(master, size);
  return {.ours = {copy_of(master), copy_of(master), Fd()},
          .theirs = {copy_of(slave), copy_of(slave), copy_of(slave)},
          .terminal = std::move(master)};
}

// Children born while this lives belong to another process's PID namespace. With nsenter the
// command would be a grandchild, and the test's signals and Ctrl-C would hit nsenter.
class Birthplace {
 public:
  explicit Birthplace(pid_t neighbour) : own_(open_file("/proc/self/ns/pid", O_RDONLY)) {
    const Fd other = open_file("/proc/" + std::to_string(neighbour) + "/ns/pid", O_RDONLY);
    if (setns(other.get(), CLONE_NEWPID) != 0) throw_errno("cannot enter a PID namespace");
  }
  ~Birthplace() { setns(own_.get(), CLONE_NEWPID); }

 private:
  Fd own_;
};

pid_t start_child(const Launch& launch, const std::array<Fd, 3>& stdio) {
  const auto argv = exec_array(launch.argv);
  const auto environment = exec_array(launch.environment);
  std::vector<int> descriptors{stdio[0].get(), stdio[1].get(), stdio[2].get()};
  std::optional<Birthplace> birthplace;
  if (launch.beside) birthplace.emplace(*launch.beside);

  const pid_t pid = fork();
  if (pid < 0) throw_errno("cannot start " + launch.argv[0]);
  if (pid > 0) return pid;
  setsid();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  reset_signals();
  umask(022);
  arrange_descriptors(descriptors);
  if (launch.terminal) ioctl(STDIN_FILENO, TIOCSCTTY, 0);
  if (chdir(launch.directory.c_str()) == 0) execve(argv[0], argv.data(), environment.data());
  (void)write_all(STDERR_FILENO, "the harness cannot start the command\n");
  _exit(exit_code::not_found);
}

// A pty reports its end as EIO.
void collect(Fd& source, std::string& text) {
  std::array<char, 65536> block;
  const ssize_t count = read(source.get(), block.data(), block.size());
  if (count > 0) {
    text.append(block.data(), count);
  } else if (count == 0 || errno != EAGAIN) {
    source.reset();
  }
}

}  // namespace

// A thread serves each command, so that it runs on, and is reaped, while the test is busy with
// another: a host cannot power off while it has a zombie.
struct Process::State {
  explicit State(const Launch& launch) : name(launch.argv.back()) {
    Channels channels =
        launch.terminal ? open_terminal(*launch.terminal, launch.terminal_owner) : open_pipes();
    pid = start_child(launch, channels.theirs);
    exit = Fd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
    if (!exit) throw_errno("cannot watch " + name);
    for (const Fd& end : channels.ours) set_nonblocking(end.get());
    in = std::move(channels.ours[0]);
    out = std::move(channels.ours[1]);
    err = std::move(channels.ours[2]);
    terminal = std::move(channels.terminal);
    server = std::thread([this] { serve(); });
  }

  ~State() {
    change([this] { abandon(); });
    server.join();
  }

  template <typename Action>
  void change(Action action) {
    const std::lock_guard lock(mutex);
    action();
    eventfd_write(wake.get(), 1);
  }

  bool ended() const { return !exit && !out && !err; }

  void close_channels() {
    for (Fd* channel : {&in, &out, &err, &terminal}) channel->reset();
  }

  void abandon() {
    if (exit) {
      kill(pid, SIGKILL);  // it may not lead a group yet
      kill(-pid, SIGKILL);
    }
    close_channels();
  }

  void feed() {
    const ssize_t count = ::write(in.get(), input.data() + fed, input.size() - fed);
    if (count >= 0) fed += count;
    if (count < 0 && errno != EAGAIN) in.reset();
  }

  void reap() {
    const int status = wait_for(pid);
    result.code =
        WIFSIGNALED(status) ? exit_code::signal_base + WTERMSIG(status) : WEXITSTATUS(status);
    exit.reset();
  }

  void serve() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);  // SIGPIPE above all
    std::unique_lock lock(mutex);
    while (!ended()) {
      if (input_closed && fed == input.size()) in.reset();
      std::array<pollfd, 5> events{{{fed < input.size() ? in.get() : -1, POLLOUT},
                                    {out.get(), POLLIN},
                                    {err.get(), POLLIN},
                                    {exit.get(), POLLIN},
                                    {wake.get(), POLLIN}}};
      lock.unlock();
      poll(events.data(), events.size(), -1);
      lock.lock();
      if (events[0].revents != 0 && in) feed();
      if (events[1].revents != 0 && out) collect(out, result.out);
      if (events[2].revents != 0 && err) collect(err, result.err);
      if (events[3].revents != 0) reap();
      if (eventfd_t count = 0; events[4].revents != 0) eventfd_read(wake.get(), &count);
      changed.notify_all();
    }
  }

  std::string name;
  pid_t pid = 0;
  Fd in, out, err, terminal;
  Fd exit;  // a pidfd, open until the command is reaped
  Fd wake{eventfd(0, EFD_CLOEXEC)};
  std::string input;
  size_t fed = 0;
  bool input_closed = false;
  Result result{.code = -1};
  std::mutex mutex;
  std::condition_variable changed;
  std::thread server;
};

Process::Process(const Launch& launch) : state_(std::make_unique<State>(launch)) {}
Process::Process(Process&&) noexcept = default;
Process& Process::operator=(Process&&) noexcept = default;
Process::~Process() = default;

void Process::write(std::string_view input) {
  state_->change([&] { state_->input += input; });
}

void Process::close_stdin() {
  state_->change([&] {
    if (state_->terminal) state_->input += '\x04';
    state_->input_closed = !state_->terminal;
  });
}

::testing::AssertionResult Process::await_output(std::string_view text, Millis deadline) {
  const Result& result = state_->result;
  const auto seen = [&] {
    return result.out.find(text) != std::string::npos || result.err.find(text) != std::string::npos;
  };
  std::unique_lock lock(state_->mutex);
  state_->changed.wait_for(lock, deadline, [&] { return seen() || state_->ended(); });
  if (seen()) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure()
         << "`" << state_->name << "` did not print \"" << text << "\": " << result;
}

std::string Process::out() const {
  const std::lock_guard lock(state_->mutex);
  return state_->result.out;
}

std::string Process::err() const {
  const std::lock_guard lock(state_->mutex);
  return state_->result.err;
}

void Process::signal(int number) {
  const std::lock_guard lock(state_->mutex);
  if (state_->exit) {
    kill(state_->pid, number);
  } else {
    ADD_FAILURE() << "`" << state_->name << "` ended before its signal: " << state_->result;
  }
}

bool Process::running() const {
  const std::lock_guard lock(state_->mutex);
  return static_cast<bool>(state_->exit);
}

Result Process::wait(Millis deadline) {
  std::unique_lock lock(state_->mutex);
  if (state_->changed.wait_for(lock, deadline, [&] { return state_->ended(); })) {
    return state_->result;
  }
  ADD_FAILURE() << "`" << state_->name << "` "
                << (state_->exit ? "still runs" : "has left a process that holds its output")
                << " after " << deadline.count() << " ms: " << state_->result;
  Result late{-1, state_->result.out, state_->result.err};
  lock.unlock();
  state_->change([&] { state_->abandon(); });
  return late;
}

void Process::resize(TerminalSize size) { set_size(state_->terminal, size); }

void Process::hang_up() {
  state_->change([&] { state_->close_channels(); });
}

termios Process::terminal_modes() const {
  termios modes{};
  if (tcgetattr(state_->terminal.get(), &modes) != 0) throw_errno("cannot read the terminal");
  return modes;
}

}  // namespace beo::testing
