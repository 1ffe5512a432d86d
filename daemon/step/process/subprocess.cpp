#include "daemon/step/process/subprocess.h"

#include <unistd.h>

#include <csignal>

#include "daemon/step/process/descendants.h"
#include "lib/base/process.h"
#include "lib/base/text.h"

namespace beo::step {
namespace {

constexpr size_t reported_lines = 3;

}  // namespace

Subprocess::Subprocess(Child child) {
  const Fd theirs = output_.open();
  child.stdio[2] = theirs.get();
  if (child.stdio[1] < 0) child.stdio[1] = theirs.get();
  pid_ = start_child(child);
}

Subprocess::Subprocess(const std::function<std::string()>& task) {
  const Fd theirs = output_.open();
  pid_ = fork_child();
  if (pid_ != 0) return;
  std::vector<int> descriptors{-1, theirs.get(), -1};
  arrange_descriptors(descriptors);
  _exit(write_all(STDOUT_FILENO, task()) ? 0 : 1);
}

bool Subprocess::reaped(pid_t pid) {
  if (pid != pid_) return false;
  pid_ = 0;
  output_.drain();
  return true;
}

void Subprocess::kill() const {
  if (is_running()) signal_child(pid_, SIGKILL);
}

std::string Subprocess::first_lines() const {
  std::string lines;
  size_t count = 0;
  for (const auto line : split(text(), '\n')) {
    if (trim(line).empty() || trim(line).starts_with("====") || trim(line).starts_with("----"))
      continue;
    if (++count <= reported_lines) lines += "\n" + printable(trim(line).substr(0, 300));
  }
  return lines;
}

}  // namespace beo::step
