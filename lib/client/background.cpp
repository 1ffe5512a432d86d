#include "lib/client/background.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/process.h"
#include "lib/client/signals.h"
#include "lib/client/viewer.h"

namespace beo::client {
namespace {

// The child's stderr gets the text of any error.
void view_in_child(Head& head, const ViewOptions& options, std::vector<int> descriptors) {
  const pid_t pid = fork();
  if (pid < 0) throw_errno("cannot start a process");
  if (pid > 0) return;
  setsid();
  forget_signals();
  arrange_descriptors(descriptors);
  std::string trouble;
  try {
    std::ignore = chdir("/");
    const ViewEnd end = view(head, head.connect(Head::Settings::ignored), options);
    if (end.write_error != 0) trouble = errno_text(end.write_error);
  } catch (const std::exception& error) {
    trouble = error.what();
  }
  _exit(write_all(STDERR_FILENO, trouble) ? 0 : 1);
}

ViewOptions following(uint64_t job) {
  ViewOptions options;
  options.watch.set_job(std::to_string(job));
  options.watch.set_follow(true);
  return options;
}

}  // namespace

void feed_in_background(Head& head, uint64_t job) {
  ViewOptions options = following(job);
  options.role = Role::feeder;
  options.watch.set_no_output(true);
  // A file gets a position of its own, since the caller's shell may read on.
  struct stat input{};
  Fd own;
  if (fstat(STDIN_FILENO, &input) == 0 && S_ISREG(input.st_mode)) {
    own.reset(open("/proc/self/fd/0", O_RDONLY | O_CLOEXEC));
    lseek(own.get(), lseek(STDIN_FILENO, 0, SEEK_CUR), SEEK_SET);
  }
  view_in_child(head, options, {own ? own.get() : STDIN_FILENO, -1, -1});
}

Fd copy_in_background(Head& head, uint64_t job, const Fd& file, PrintOptions print) {
  ViewOptions options = following(job);
  options.watch.set_owed(true);
  print.out = print.err = STDOUT_FILENO;
  options.print = print;
  Pipe report = make_pipe();
  view_in_child(head, options, {-1, file.get(), report.write.get()});
  return std::move(report.read);
}

}  // namespace beo::client
