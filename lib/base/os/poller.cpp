#include "lib/base/os/poller.h"

#include <algorithm>

namespace beo {

void Poller::on(int fd, short events, std::function<void()> handler) {
  if (fd < 0) return;
  fds_.push_back({fd, events, 0});
  handlers_.push_back(std::move(handler));
}

void Poller::wake_at(std::optional<Time> deadline) {
  if (deadline && (!deadline_ || *deadline < *deadline_)) deadline_ = deadline;
}

void Poller::wait(const sigset_t* signal_mask) {
  timespec timeout{};
  if (deadline_) {
    const std::chrono::nanoseconds left = std::max(*deadline_ - Clock::now(), Clock::duration(0));
    timeout.tv_sec = left.count() / 1'000'000'000;
    timeout.tv_nsec = left.count() % 1'000'000'000;
  }
  if (ppoll(fds_.data(), fds_.size(), deadline_ ? &timeout : nullptr, signal_mask) <= 0) return;
  for (size_t i = 0; i < fds_.size(); ++i) {
    if (fds_[i].revents != 0) handlers_[i]();
  }
}

}  // namespace beo
