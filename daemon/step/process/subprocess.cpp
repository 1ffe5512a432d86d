#include "daemon/step/process/subprocess.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "daemon/step/process/descendants.h"
#include "lib/base/os/process.h"
#include "lib/base/text.h"

namespace beo::step {
namespace {

constexpr size_t most_captured = 4 << 20;

constexpr size_t reported_lines = 3;

}  // namespace

Fd Capture::open() {
  Pipe pipe = make_pipe();
  pipe_ = std::move(pipe.read);
  set_nonblocking(pipe_.get());
  return std::move(pipe.write);
}

void Capture::arm(Poller& poller) {
  poller.on(pipe_.get(), POLLIN, [this] { read(); });
}

void Capture::drain() {
  while (read()) continue;
}

bool Capture::read() {
  std::array<char, 4096> block;
  const ssize_t count = ::read(pipe_.get(), block.data(), block.size());
  if (count == 0 || (count < 0 && errno != EAGAIN)) pipe_.reset();
  if (count <= 0 || text_.size() >= most_captured) return false;
  text_.append(block.data(), count);
  return true;
}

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
