#include "daemon/step/process/capture.h"

#include <unistd.h>

#include <array>
#include <cerrno>

namespace beo::step {
namespace {

constexpr size_t most_captured = 4 << 20;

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

}  // namespace beo::step
