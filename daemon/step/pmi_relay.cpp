#include "daemon/step/pmi_relay.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "lib/base/error.h"
#include "lib/base/unix_socket.h"

namespace beo::step {
namespace {

// Reads only once the last read has been passed on.
void fill(Fd& from, std::string& buffer) {
  if (!from || !buffer.empty()) return;
  std::array<char, 8192> block;
  const ssize_t count = recv(from.get(), block.data(), block.size(), MSG_DONTWAIT);
  if (count > 0) buffer.assign(block.data(), count);
  if (count == 0 || (count < 0 && errno != EAGAIN)) from.reset();
}

void empty(std::string& buffer, const Fd& to) {
  if (buffer.empty()) return;
  const ssize_t count = send(to.get(), buffer.data(), buffer.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (count > 0) buffer.erase(0, count);
  if (count < 0 && errno != EAGAIN) buffer.clear();
}

}  // namespace

PmiRelay::PmiRelay(Fd proxy) : proxy_(std::move(proxy)) {
  auto [ours, theirs] = socket_pair("cannot create a socket on {host}");
  rank_ = std::move(ours);
  rank_end_ = std::move(theirs);
}

void PmiRelay::arm(Poller& poller) {
  const auto watch = [&](const Fd& fd, const std::string& incoming, const std::string& outgoing) {
    const int events = (incoming.empty() ? POLLIN : 0) | (outgoing.empty() ? 0 : POLLOUT);
    if (events != 0) poller.on(fd.get(), static_cast<short>(events), [this] { transfer(); });
  };
  watch(rank_, to_proxy_, to_rank_);
  watch(proxy_, to_rank_, to_proxy_);
}

void PmiRelay::transfer() {
  const bool fresh = to_proxy_.empty();
  fill(rank_, to_proxy_);
  if (fresh) watch_.scan(to_proxy_);
  empty(to_proxy_, proxy_);
  fill(proxy_, to_rank_);
  constexpr std::string_view form = "/tmp/hydra_hwloc_xmlfile_XXXXXX";
  if (const size_t at = to_rank_.find(form.substr(0, form.find('X'))); at != to_rank_.npos)
    proxys_file_ = to_rank_.substr(at, form.size());
  empty(to_rank_, rank_);
  // Before MPI_Finalize, a rank that saw its proxy go would fail, and look like a culprit.
  if (!proxy_ && to_rank_.empty() && watch_.phase() == wire::FINALIZED && watch_.is_from_mpich())
    rank_.reset();
}

void PmiRelay::remove_proxys_file() const {
  if (!proxys_file_.empty()) unlink(proxys_file_.c_str());
}

void PmiRelay::close() {
  transfer();
  rank_.reset();
  // A proxy spins on the closed socket of a rank that never used it.
  if (watch_.phase() != wire::BEFORE_INIT) proxy_.reset();
}

}  // namespace beo::step
