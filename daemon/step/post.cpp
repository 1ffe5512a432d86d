#include "daemon/step/post.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <sys/resource.h>
#include <csignal>
#include <cstdio>

#include "daemon/step/process/child.h"
#include "lib/base/error.h"
#include "lib/base/files.h"
#include "lib/base/memory.h"
#include "lib/base/poller.h"
#include "lib/state/kit.h"
#include "lib/wire/step_folder.h"

namespace beo::step {
namespace {

// PATH and LD_PRELOAD cannot hold a colon or a blank, and Open MPI puts paths into shell text. So
// such a folder gets another name.
std::string listable_name(const std::string& folder, const Fd& opened) {
  if (folder.find_first_of(" \t\n:,$\"`\\") == std::string::npos) return folder;
  return fmt::format("/proc/{}/fd/{}", getpid(), opened.get());
}

}  // namespace

Post::Post(std::string spare_folder, Fd opened_folder, Fd listening, Fd connection, Fd lifeline,
           Title title)
    : programs(own_folder()),
      signals(watch_signals()),
      keeper(std::move(lifeline)),
      listener(std::move(listening)),
      agent(std::move(connection)),
      spare_folder_(std::move(spare_folder)),
      folder_(std::move(opened_folder)),
      kit_(hold_programs(programs)),
      title_(title),
      priority_(getpriority(PRIO_PROCESS, 0)) {
  programs = listable_name(programs, kit_);
}

Fd Post::open_folder() {
  Fd opened = open_file(".", O_PATH);
  if (chdir("/") != 0) throw_errno("cannot enter /");
  return opened;
}

std::optional<int> Post::read_signals() const {
  signalfd_siginfo signal{};
  while (read(signals.get(), &signal, sizeof signal) > 0) {
    if (signal.ssi_signo != SIGCHLD) return static_cast<int>(signal.ssi_signo);
  }
  return std::nullopt;
}

void Post::take_folder_of(const wire::StepId& id) {
  const std::string name = wire::step_name(id);
  folder = parent_of(spare_folder_) + "/" + name;
  listable_folder = listable_name(folder, folder_);
  title_.set(name);
}

// Late orders for the last job may still come.
std::optional<wire::ToStep> Post::await_job() {
  title_.set("spare");
  for (bool is_wanted = true; is_wanted;) {
    while (const auto frame = agent.next()) {
      auto order = wire::parse<wire::ToStep>(*frame);
      if (order && order->has_release() && !order->has_id()) return std::nullopt;
      if (!order || !order->has_start()) continue;
      take_folder_of(order->id());
      if (file_exists(folder)) return order;
      title_.set("spare");
    }
    if (!agent.is_open()) break;
    Poller poller;
    poller.on(agent.fd(), agent.wanted_events(), [this] { agent.transfer(); });
    poller.on(keeper.get(), POLLIN, [&] { is_wanted = false; });
    poller.on(signals.get(), POLLIN, [&] { is_wanted = is_wanted && !read_signals(); });
    poller.wait();
  }
  return std::nullopt;
}

// Ranks inherit its priority, and its memory counts towards their peak.
bool Post::is_as_new() const {
  constexpr size_t most_heap_bytes = 2 << 20;
  return getpriority(PRIO_PROCESS, 0) == priority_ && heap_bytes() < most_heap_bytes;
}

bool Post::become_spare() {
  if (!keeper || !agent.is_open() || !is_as_new()) return false;
  for (const std::string& name : list_folder(folder)) {
    if (const std::string path = folder + "/" + name; path != wire::step_socket(folder))
      remove_tree(path);
  }
  if (list_folder(folder).size() != 1 || rename(folder.c_str(), spare_folder_.c_str()) != 0)
    return false;
  agent.send(wire::spare_again());
  agent.flush();
  return true;
}

void Post::leave() const { unlinkat(folder_.get(), wire::step_socket(".").c_str(), 0); }

}  // namespace beo::step
