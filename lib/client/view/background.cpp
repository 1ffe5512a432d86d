#include "lib/client/view/background.h"

#include <fcntl.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/os/files.h"
#include "lib/base/os/poller.h"
#include "lib/base/os/process.h"
#include "lib/client/terminal.h"
#include "lib/client/view/stdin_source.h"
#include "lib/client/view/viewer.h"

namespace beo::client {
namespace {

// Returns a pipe that ends when the viewer has settled.
Fd view_in_child(Head& head, ViewOptions options, int in, int out) {
  Pipe settled = make_pipe();
  std::vector<int> descriptors{in, out, -1, settled.write.get()};
  options.on_settled = [] { close(3); };
  const pid_t pid = fork();
  if (pid < 0) throw_errno("cannot start a process");
  if (pid > 0) return std::move(settled.read);
  setsid();
  forget_signals();
  arrange_descriptors(descriptors);
  try {
    std::ignore = chdir("/");
    std::ignore = view(head, head.connect(Head::Settings::ignored), options);
  } catch (const std::exception&) {
    _exit(exit_code::failure);
  }
  _exit(0);
}

ViewOptions following(uint64_t job) {
  ViewOptions options;
  options.watch.set_job(std::to_string(job));
  options.watch.set_follow(true);
  options.print.err = STDOUT_FILENO;
  return options;
}

// Returns early if a signal is caught.
void await_end(const Fd& pipe) {
  Poller poller;
  poller.on(pipe.get(), POLLIN, [] {});
  poller.on(catch_signals(), POLLIN, [] {});
  poller.wait();
}

}  // namespace

// A name such as /dev/stdout means another file to each process.
bool names_a_plain_file(const std::filesystem::path& path) {
  std::error_code ignored;
  const std::string name = path.lexically_normal();
  const bool is_a_descriptor =
      (name.starts_with("/dev/") && !name.starts_with("/dev/shm/")) || name.starts_with("/proc/");
  return !is_a_descriptor && (!exists(path, ignored) || is_regular_file(path, ignored));
}

void feed_in_background(Head& head, uint64_t job, bool waits) {
  ViewOptions options = following(job);
  options.role = Role::feeder;
  options.watch.set_no_output(true);
  Fd own;
  if (StdinSource::is_a_file()) {
    own.reset(open("/proc/self/fd/0", O_RDONLY | O_CLOEXEC));
    lseek(own.get(), lseek(STDIN_FILENO, 0, SEEK_CUR), SEEK_SET);
  }
  const Fd settled = view_in_child(head, options, own ? own.get() : STDIN_FILENO, -1);
  if (waits) await_end(settled);
}

void copy_in_background(Head& head, uint64_t job, const std::string& path, bool label) {
  ViewOptions options = following(job);
  options.watch.set_lossless(true);
  options.watch.set_copies(true);
  options.print.label = label;
  Fd file;
  if (names_a_plain_file(path)) {
    options.on_launch = [path] {
      const Fd opened(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0666));
      // Without a stdout the first write fails, which the job's record then says.
      opened ? dup2(opened.get(), STDOUT_FILENO) : dup2(STDIN_FILENO, STDOUT_FILENO);
    };
  } else {
    file = open_file(path, O_WRONLY | O_TRUNC);
  }
  await_end(view_in_child(head, options, open_file("/dev/null", O_RDONLY).get(), file.get()));
}

}  // namespace beo::client
