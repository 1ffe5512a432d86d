#include "daemon/agent/steps.h"

#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <set>

#include "lib/base/log.h"
#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/base/os/unix_socket.h"
#include "lib/wire/frame.h"
#include "lib/wire/problem.h"
#include "lib/wire/step_facts.h"

namespace beo::agent {
namespace {

constexpr uint64_t room_for_a_step = 1 << 20;

}  // namespace

Steps::Steps(net::Loop& loop, const std::string& agent_folder, Handlers handlers)
    : loop_(loop),
      folder_(agent_folder + "/steps"),
      program_(own_folder() + "/beo-step"),
      handlers_(std::move(handlers)) {}

std::vector<wire::StepId> Steps::connect() {
  std::vector<wire::StepId> alive;
  std::set<std::string> names;
  for (const std::string& entry : list_folder(folder_))
    names.insert(entry.substr(0, entry.rfind(wire::step_socket(""))));
  for (const std::string& name : names) {
    const auto id = wire::parse_step_name(name);
    if (!id) continue;
    const std::string folder = folder_ + "/" + name;
    if (Fd socket = connect_unix(wire::step_socket(folder))) {
      attach(std::move(socket), *id, {});
      alive.push_back(*id);
    } else if (errno == ECONNREFUSED || errno == ENOENT) {
      clear_away(folder);
    } else {
      throw_errno("cannot connect to step " + name);
    }
  }
  try {
    if (idle_keepers_.empty()) idle_keepers_.push_back(start_keeper());
  } catch (const Error& error) {  // the first job tries again, and its user hears why it fails
    log("{}", error.what());
  }
  return alive;
}

void Steps::disconnect() { steps_.clear(); }

void Steps::deliver(const wire::ToStep& order) {
  const std::string name = wire::step_name(order.id());
  if (order.has_start() && !steps_.contains(name)) {
    try {
      start(order.id());
    } catch (const Error& error) {
      log("step {}: {}", name, error.what());
      unlink(wire::step_socket(folder_ + "/" + name).c_str());
      return report_gone(order.id(), wire::to_problem(error));
    }
  }
  if (const auto found = steps_.find(name); found != steps_.end())
    found->second.channel->send(order);
}

void Steps::release_all() {
  wire::ToStep order;
  order.set_release(true);
  for (const auto& [name, step] : steps_) step.channel->send(order);
}

Fd Steps::start_keeper() const {
  auto [ours, theirs] = socket_pair("cannot connect to beo-step", SOCK_SEQPACKET);
  spawn({.program = program_,
         .argv = {"beo-step", "keep", folder_},
         .environment = own_variables({"HOME=", "USER=", "LOGNAME="}),
         .descriptors = {-1, -1, -1, theirs.get()}});
  return std::move(ours);
}

// Listening before the step exists spares a wait for it.
void Steps::start(const wire::StepId& id) {
  if (!file_exists(program_))
    throw Error("beoctl's files there have been deleted", "beoctl node add {host}");
  if (free_bytes(parent_of(folder_)) < room_for_a_step) {
    throw Error("its disk is full", "free some space; see ssh {host} df -h " + parent_of(folder_));
  }
  const std::string folder = folder_ + "/" + wire::step_name(id);
  mkdir(folder_.c_str(), 0700);  // not those above: an agent whose own is deleted is to exit
  const Fd listener = listen_unix(wire::step_socket(folder));
  auto [ours, theirs] = socket_pair("cannot connect to a new step");
  const std::vector<int> passed{listener.get(), theirs.get()};
  Fd keeper;
  for (; !keeper && !idle_keepers_.empty(); idle_keepers_.pop_front()) {
    if (send_packet(idle_keepers_[0].get(), folder, passed)) keeper = std::move(idle_keepers_[0]);
  }
  if (!keeper) {
    keeper = start_keeper();
    if (!send_packet(keeper.get(), folder, passed)) throw_errno("cannot start a step");
  }
  attach(std::move(ours), id, std::move(keeper));
}

void Steps::attach(Fd socket, const wire::StepId& id, Fd keeper) {
  const std::string name = wire::step_name(id);
  const auto on_frame = [this, id](std::string_view frame) {
    auto news = wire::parse<wire::FromStep>(frame);
    if (!news) return;
    *news->mutable_id() = id;
    handlers_.on_news(*news);
  };
  const Step& step =
      steps_[name] = {net::unix_channel(loop_, std::move(socket)), id, std::move(keeper)};
  step.channel->start({on_frame, [this, name](const std::string&) { on_closed(name); }});
}

void Steps::on_closed(const std::string& name) {
  Step& step = steps_.at(name);
  if (!clear_away(folder_ + "/" + name) && step.keeper)
    idle_keepers_.push_back(std::move(step.keeper));
  trim_timer_.start(Millis(1000), [this] {
    if (idle_keepers_.size() > 1) idle_keepers_.resize(1);
  });
  report_gone(step.id, {});
  steps_.erase(name);
  if (steps_.empty()) handlers_.on_empty();
}

// True if the step had died.
bool Steps::clear_away(const std::string& folder) {
  const bool has_died = unlink(wire::step_socket(folder).c_str()) == 0;
  if (has_died) {
    log("step {} died; ending what it left", name_of(folder));
    try {
      spawn({program_, {"beo-step", "sweep", folder}});
    } catch (const Error& error) {
      log("{}", error.what());
    }
  }
  remove_tree(folder);
  return has_died;
}

void Steps::report_gone(const wire::StepId& id, const wire::Problem& why) const {
  wire::FromStep news;
  *news.mutable_id() = id;
  *news.mutable_gone() = why;
  handlers_.on_news(news);
}

}  // namespace beo::agent
