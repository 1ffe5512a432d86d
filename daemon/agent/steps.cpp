#include "daemon/agent/steps.h"

#include <cerrno>

#include "lib/base/files.h"
#include "lib/base/log.h"
#include "lib/base/process.h"
#include "lib/base/unix_socket.h"
#include "lib/wire/frame.h"
#include "lib/wire/problem.h"
#include "lib/wire/step_folder.h"

namespace beo::agent {
namespace {

constexpr uint64_t room_for_a_step = 1 << 20;

}  // namespace

Steps::Steps(net::Loop& loop, const std::string& agent_folder,
             std::function<void(wire::FromStep&)> on_news)
    : loop_(loop),
      folder_(agent_folder + "/steps"),
      program_(own_folder() + "/beo-step"),
      on_news_(std::move(on_news)) {}

std::string Steps::folder_of(const wire::StepId& id) const {
  return folder_ + "/" + wire::step_name(id);
}

std::vector<wire::StepId> Steps::connect() {
  std::vector<wire::StepId> alive;
  for (const std::string& name : list_folder(folder_)) {
    const auto id = wire::parse_step_name(name);
    if (!id) continue;
    if (Fd socket = connect_unix(wire::step_socket(folder_of(*id)))) {
      attach(*id, std::move(socket));
      alive.push_back(*id);
    } else if (errno == ECONNREFUSED || errno == ENOENT) {
      clear_away(*id);
    } else {
      throw_errno("cannot connect to step " + name);
    }
  }
  return alive;
}

void Steps::deliver(const wire::ToStep& order) {
  const std::string name = wire::step_name(order.id());
  if (order.has_start() && !channels_.contains(name)) {
    try {
      start(order.id());
    } catch (const Error& error) {
      log("step {}: {}", name, error.what());
      remove_tree(folder_of(order.id()));
      return report_gone(order.id(), wire::to_problem(error));
    }
  }
  if (const auto found = channels_.find(name); found != channels_.end()) {
    found->second->send(order.SerializeAsString());
  }
}

void Steps::release_all() {
  wire::ToStep order;
  order.set_release(true);
  for (const auto& [name, channel] : channels_) channel->send(order.SerializeAsString());
}

// Listening before the step exists spares a wait for it.
void Steps::start(const wire::StepId& id) {
  const std::string folder = folder_of(id);
  if (!file_exists(program_))
    throw Error("beoctl's files there have been deleted", "beoctl node add {host}");
  make_folders(folder);
  if (free_bytes(folder) < room_for_a_step) {
    throw Error("its disk is full", "free some space; see ssh {host} df -h " + parent_of(folder_));
  }
  const Fd listener = listen_unix(wire::step_socket(folder));
  Fd socket = connect_unix(wire::step_socket(folder));
  if (!socket) throw_errno("cannot connect to a new step");
  spawn({program_,
         {"beo-step", "run", folder},
         own_variables({"HOME=", "USER=", "LOGNAME="}),
         {-1, -1, -1, listener.get()}});
  attach(id, std::move(socket));
}

void Steps::attach(const wire::StepId& id, Fd socket) {
  auto& channel = channels_[wire::step_name(id)] = net::unix_channel(loop_, std::move(socket));
  const auto forward = [this, id](std::string_view frame) {
    auto news = wire::parse<wire::FromStep>(frame);
    if (!news) return;
    *news->mutable_id() = id;
    on_news_(*news);
  };
  const auto closed = [this, id](const std::string&) {
    channels_.erase(wire::step_name(id));
    clear_away(id);
    report_gone(id, {});
  };
  channel->start({forward, closed});
}

void Steps::clear_away(const wire::StepId& id) {
  const std::string folder = folder_of(id);
  if (file_exists(wire::step_socket(folder))) {
    log("step {} died; ending what it left", wire::step_name(id));
    try {
      spawn({program_, {"beo-step", "sweep", folder}});
    } catch (const Error& error) {
      log("{}", error.what());
    }
  }
  remove_tree(folder);
}

void Steps::report_gone(const wire::StepId& id, const wire::Problem& why) {
  wire::FromStep news;
  *news.mutable_id() = id;
  *news.mutable_gone() = why;
  on_news_(news);
}

}  // namespace beo::agent
