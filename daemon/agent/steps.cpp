#include "daemon/agent/steps.h"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "lib/base/files.h"
#include "lib/base/log.h"
#include "lib/base/process.h"
#include "lib/base/random.h"
#include "lib/base/unix_socket.h"
#include "lib/wire/frame.h"
#include "lib/wire/problem.h"
#include "lib/wire/step_folder.h"

namespace beo::agent {
namespace {

constexpr uint64_t room_for_a_step = 1 << 20;
constexpr std::string_view spare_prefix = "spare-";

std::string as_news(const wire::StepId& id) {
  wire::FromStep news;
  *news.mutable_id() = id;
  return news.SerializeAsString();
}

// Without an id, it also ends a spare.
std::string release_order() {
  wire::ToStep order;
  order.set_release(true);
  return order.SerializeAsString();
}

}  // namespace

Steps::Steps(net::Loop& loop, const std::string& agent_folder, Handlers handlers)
    : loop_(loop),
      folder_(agent_folder + "/steps"),
      program_(own_folder() + "/beo-step"),
      handlers_(std::move(handlers)) {}

std::vector<wire::StepId> Steps::connect() {
  std::vector<wire::StepId> alive;
  for (const std::string& name : list_folder(folder_)) {
    // A spare exits with its connection.
    if (name.starts_with(spare_prefix)) remove_tree(folder_ + "/" + name);
    const auto id = wire::parse_step_name(name);
    if (!id) continue;
    if (Fd socket = connect_unix(wire::step_socket(folder_ + "/" + name))) {
      assign(attach(std::move(socket), ""), *id);
      alive.push_back(*id);
    } else if (errno == ECONNREFUSED || errno == ENOENT) {
      clear_away(name);
    } else {
      throw_errno("cannot connect to step " + name);
    }
  }
  return alive;
}

void Steps::disconnect() {
  employed_.clear();
  spares_.clear();
  steps_.clear();
}

void Steps::deliver(const wire::ToStep& order) {
  const std::string name = wire::step_name(order.id());
  if (order.has_start() && !employed_.contains(name)) {
    try {
      employ(order.id());
    } catch (const Error& error) {
      log("step {}: {}", name, error.what());
      return report_gone(as_news(order.id()), wire::to_problem(error));
    }
  }
  if (const auto found = employed_.find(name); found != employed_.end())
    found->second->channel->send(order.SerializeAsString());
}

void Steps::release_all() {
  for (const auto& [name, step] : employed_) step->channel->send(release_order());
}

void Steps::tend_spares() {
  const size_t unused = std::min(fewest_spares_, spares_.size());
  if (unused > 1) dismiss_spares(unused - 1);
  try {
    if (spares_.empty() && keeps_spares_) start_spare();
  } catch (const Error&) {
    keeps_spares_ = false;  // until a job has had more luck; that one gets to hear why not
  }
  fewest_spares_ = spares_.size();
}

void Steps::do_without_spares() {
  keeps_spares_ = false;
  dismiss_spares(spares_.size());
}

void Steps::dismiss_spares(size_t count) {
  for (size_t i = 0; i < count; ++i) spares_[i]->channel->send(release_order());
  spares_.erase(spares_.begin(), spares_.begin() + static_cast<ptrdiff_t>(count));
}

// Listening before the step exists spares a wait for it.
void Steps::start_spare() {
  const std::string folder = folder_ + "/" + std::string(spare_prefix) + random_hex();
  auto [ours, theirs] = socket_pair("cannot connect to a new step");
  try {
    make_folders(folder);
    const Fd listener = listen_unix(wire::step_socket(folder));
    spawn({.program = program_,
           .argv = {"beo-step", "serve", folder},
           .environment = own_variables({"HOME=", "USER=", "LOGNAME="}),
           .descriptors = {-1, -1, -1, listener.get(), theirs.get()},
           .directory = folder});
  } catch (const Error&) {
    remove_tree(folder);
    throw;
  }
  spares_.push_back(&attach(std::move(ours), folder));
}

void Steps::employ(const wire::StepId& id) {
  if (!file_exists(program_))
    throw Error("beoctl's files there have been deleted", "beoctl node add {host}");
  if (free_bytes(parent_of(folder_)) < room_for_a_step) {
    throw Error("its disk is full", "free some space; see ssh {host} df -h " + parent_of(folder_));
  }
  const std::string folder = folder_ + "/" + wire::step_name(id);
  const auto takes_the_name = [&] {
    return rename(spares_.back()->spare_folder.c_str(), folder.c_str()) == 0;
  };
  if (spares_.empty() || !takes_the_name()) {
    dismiss_spares(spares_.size());  // their folders may have been deleted
    remove_tree(folder);
    start_spare();
    if (!takes_the_name()) throw_errno("cannot create " + folder);
  }
  assign(*spares_.back(), id);
  spares_.pop_back();
  fewest_spares_ = std::min(fewest_spares_, spares_.size());
  keeps_spares_ = true;
}

void Steps::assign(Step& step, const wire::StepId& id) {
  step.name = wire::step_name(id);
  step.id = as_news(id);
  employed_[step.name] = &step;
}

Steps::Step& Steps::attach(Fd socket, std::string spare_folder) {
  Step& step = steps_.emplace_back(
      Step{net::unix_channel(loop_, std::move(socket)), std::move(spare_folder)});
  const auto on_frame = [this, &step](std::string_view frame) {
    frame == wire::spare_again() ? on_spare_again(step) : handlers_.on_news(step.id, frame);
  };
  step.channel->start({on_frame, [this, &step](const std::string&) { on_closed(step); }});
  return step;
}

void Steps::on_spare_again(Step& step) {
  employed_.erase(std::exchange(step.name, {}));
  report_gone(std::exchange(step.id, {}), {});
  spares_.push_back(&step);
  if (!keeps_spares_) dismiss_spares(spares_.size());
}

void Steps::on_closed(Step& step) {
  if (!step.spare_folder.empty()) remove_tree(step.spare_folder);
  if (!step.name.empty()) {
    employed_.erase(step.name);
    clear_away(step.name);
    report_gone(step.id, {});
  }
  std::erase(spares_, &step);
  steps_.remove_if([&](const Step& it) { return &it == &step; });
  if (steps_.empty()) handlers_.on_empty();
}

void Steps::clear_away(const std::string& name) {
  const std::string folder = folder_ + "/" + name;
  if (file_exists(wire::step_socket(folder))) {
    log("step {} died; ending what it left", name);
    try {
      spawn({program_, {"beo-step", "sweep", folder}});
    } catch (const Error& error) {
      log("{}", error.what());
    }
  }
  remove_tree(folder);
}

void Steps::report_gone(const std::string& id, const wire::Problem& why) const {
  wire::FromStep news;
  *news.mutable_gone() = why;
  handlers_.on_news(id, news.SerializeAsString());
}

}  // namespace beo::agent
