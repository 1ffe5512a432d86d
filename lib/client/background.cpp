#include "lib/client/background.h"

#include <fcntl.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/poller.h"
#include "lib/base/process.h"
#include "lib/client/signals.h"
#include "lib/client/stdin_source.h"
#include "lib/client/viewer.h"

namespace beo::client {
namespace {

Fd view_in_child(Head& head, ViewOptions options, int in, int out) {
  Pipe alive = make_pipe();
  Pipe watching = make_pipe();
  std::vector<int> descriptors{in, out, alive.write.get(), watching.write.get()};
  options.on_watching = [] { close(3); };
  const pid_t pid = fork();
  if (pid < 0) throw_errno("cannot start a process");
  if (pid > 0) {
    watching.write.reset();
    await_end(watching.read);  // until the controller knows of it
    return std::move(alive.read);
  }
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

}  // namespace

Fd feed_in_background(Head& head, uint64_t job, bool own_position) {
  ViewOptions options = following(job);
  options.role = Role::feeder;
  options.watch.set_no_output(true);
  Fd own;
  if (own_position && StdinSource::is_a_file()) {
    own.reset(open("/proc/self/fd/0", O_RDONLY | O_CLOEXEC));
    lseek(own.get(), lseek(STDIN_FILENO, 0, SEEK_CUR), SEEK_SET);
  }
  return view_in_child(head, options, own ? own.get() : STDIN_FILENO, -1);
}

void copy_in_background(Head& head, uint64_t job, const Fd& file, bool label) {
  ViewOptions options = following(job);
  options.watch.set_owed(true);
  options.watch.set_copies(true);
  options.print.label = label;
  view_in_child(head, options, -1, file.get());
}

void await_end(const Fd& pipe) {
  Poller poller;
  poller.on(pipe.get(), POLLIN, [] {});
  poller.on(catch_signals(), POLLIN, [] {});
  poller.wait();
}

}  // namespace beo::client
