// The step's hold on one beo-pmix process: its messages, and the connections that it is to serve.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <set>

#include "daemon/step/process/subprocess.h"
#include "daemon/step/workload.h"
#include "lib/base/os/unix_socket.h"
#include "lib/pmi/name_service.h"
#include "lib/pmi/world.h"
#include "lib/wire/frame_socket.h"

namespace beo::step {

class PmixHelper {
 public:
  using OnNews = std::function<void(const wire::FromPmix&)>;

  // It will serve with the libpmix that the process `client` has loaded.
  PmixHelper(const Context& context, const wire::PmixSetup& setup, pid_t client, OnNews on_news);

  // Does nothing the second time.
  void add_world(const pmi::World& world);
  void add_client(uint32_t world, Fd connection);
  void fetch(wire::PmiRequest request, pmi::OnAnswer on_answer);
  void answer(const wire::PmiAnswer& answer);

  void arm(Poller& poller);

  // Hands on all that it has said so far.
  void drain();

  void stop();
  [[nodiscard]] bool is_stopped() const { return is_stopped_; }

  // Whether `pid` was this process. Throws if it has ended without being stopped.
  bool reaped(pid_t pid, int status);

 private:
  PmixHelper(const Context& context, pid_t client, OnNews on_news, SocketPair messages,
             SocketPair connections);

  void send(const wire::ToPmix& message);
  void transfer();
  void pass_clients_on();

  OnNews on_news_;
  Subprocess process_;
  wire::FrameSocket messages_;
  Fd connections_;
  std::set<uint32_t> told_worlds_;
  std::set<uint32_t> registered_worlds_;
  std::list<std::pair<uint32_t, Fd>> waiting_clients_;  // with their worlds
  std::map<uint64_t, pmi::OnAnswer> fetches_;
  uint64_t last_fetch_ = 0;
  bool is_stopped_ = false;
};

}  // namespace beo::step
