#include "daemon/agent/steps.h"

#include <sys/stat.h>

#include <cerrno>
#include <cstdio>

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
  for (const std::string& name : list_folder(folder_)) {
    const auto id = wire::parse_step_name(name);
    if (!id) continue;
    const std::string folder = folder_ + "/" + name;
    if (Fd socket = connect_unix(wire::step_socket(folder))) {
      attach(std::move(socket), *id);
      alive.push_back(*id);
    } else if (errno == ECONNREFUSED || errno == ENOENT) {
      clear_away(folder);
    } else {
      throw_errno("cannot connect to step " + name);
    }
  }
  try {
    if (!fork_server_) start_fork_server();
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
      remove_tree(folder_ + "/" + name);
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

void Steps::start_fork_server() {
  auto [ours, theirs] = socket_pair("cannot connect to beo-step", SOCK_SEQPACKET);
  spawn({.program = program_,
         .argv = {"beo-step", "serve", folder_},
         .environment = own_variables({"HOME=", "USER=", "LOGNAME="}),
         .descriptors = {-1, -1, -1, theirs.get()}});
  fork_server_ = std::move(ours);
  set_nonblocking(fork_server_.get());
}

// Listening before the step exists spares a wait for it.
void Steps::start(const wire::StepId& id) {
  if (!file_exists(program_))
    throw Error("beoctl's files there have been deleted", "beoctl node add {host}");
  if (free_bytes(parent_of(folder_)) < room_for_a_step) {
    throw Error("its disk is full", "free some space; see ssh {host} df -h " + parent_of(folder_));
  }
  const std::string folder = folder_ + "/" + wire::step_name(id);
  // Not the folders above: an agent whose own has been deleted is to exit.
  for (const std::string& path : {folder_, folder}) mkdir(path.c_str(), 0700);
  const Fd listener = listen_unix(wire::step_socket(folder));
  auto [ours, theirs] = socket_pair("cannot connect to a new step");
  const std::vector<int> passed{listener.get(), theirs.get()};
  if (!send_packet(fork_server_.get(), folder, passed)) {  // it has died, or is far behind
    start_fork_server();
    if (!send_packet(fork_server_.get(), folder, passed)) throw_errno("cannot start a step");
  }
  attach(std::move(ours), id);
}

void Steps::attach(Fd socket, const wire::StepId& id) {
  const std::string name = wire::step_name(id);
  const auto on_frame = [this, id](std::string_view frame) {
    auto news = wire::parse<wire::FromStep>(frame);
    if (!news) return;
    *news->mutable_id() = id;
    handlers_.on_news(*news);
  };
  const Step& step = steps_[name] = {net::unix_channel(loop_, std::move(socket)), id};
  step.channel->start({on_frame, [this, name](const std::string&) { on_closed(name); }});
}

void Steps::on_closed(const std::string& name) {
  clear_away(folder_ + "/" + name);
  report_gone(steps_.at(name).id, {});
  steps_.erase(name);
  if (steps_.empty()) handlers_.on_empty();
}

void Steps::clear_away(const std::string& folder) {
  if (file_exists(wire::step_socket(folder))) {
    log("step {} died; ending what it left", name_of(folder));
    try {
      spawn({program_, {"beo-step", "sweep", folder}});
    } catch (const Error& error) {
      log("{}", error.what());
    }
  }
  remove_tree(folder);
}

void Steps::report_gone(const wire::StepId& id, const wire::Problem& why) const {
  wire::FromStep news;
  *news.mutable_id() = id;
  *news.mutable_gone() = why;
  handlers_.on_news(news);
}

}  // namespace beo::agent
