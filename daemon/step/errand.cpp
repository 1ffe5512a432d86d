#include "daemon/step/errand.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "daemon/step/child.h"
#include "daemon/step/descendants.h"
#include "lib/base/process.h"
#include "lib/base/text.h"

namespace beo::step {
namespace {

constexpr size_t kept_bytes = 4 << 20;
constexpr size_t reported_lines = 3;

}  // namespace

Errand::Errand(const std::vector<std::string>& argv, const std::vector<std::string>& environment) {
  Pipe pipe = make_pipe();
  pid_ = start_child({argv, environment, {-1, pipe.write.get(), pipe.write.get()}});
  output_ = std::move(pipe.read);
  set_nonblocking(output_.get());
}

Errand::Errand(const std::function<std::string()>& task) {
  Pipe pipe = make_pipe();
  pid_ = fork_child();
  if (pid_ == 0) {
    std::vector<int> descriptors{-1, pipe.write.get(), -1};
    arrange_descriptors(descriptors);
    _exit(write_all(STDOUT_FILENO, task()) ? 0 : 1);
  }
  output_ = std::move(pipe.read);
  set_nonblocking(output_.get());
}

void Errand::arm(Poller& poller) {
  poller.on(output_.get(), POLLIN, [this] { read(); });
}

bool Errand::read() {
  std::array<char, 4096> block;
  const ssize_t count = ::read(output_.get(), block.data(), block.size());
  if (count == 0 || (count < 0 && errno != EAGAIN)) output_.reset();
  if (count <= 0 || text_.size() >= kept_bytes) return false;
  text_.append(block.data(), count);
  return true;
}

bool Errand::reaped(pid_t pid) {
  if (pid != pid_) return false;
  pid_ = 0;
  while (read()) continue;
  return true;
}

void Errand::kill() const {
  if (is_running()) signal_child(pid_, SIGKILL);
}

std::string Errand::first_lines() const {
  std::string lines;
  size_t count = 0;
  for (const auto line : split(text_, '\n')) {
    if (trim(line).empty() || trim(line).starts_with("====")) continue;
    if (++count <= reported_lines) lines += "\n" + printable(trim(line).substr(0, 300));
  }
  return lines;
}

}  // namespace beo::step
