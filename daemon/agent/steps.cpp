#include "daemon/agent/steps.h"

#include <sys/stat.h>

#include <cerrno>
#include <cstdio>

#include "lib/base/log.h"
#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/base/os/unix_socket.h"
#include "lib/base/random.h"
#include "lib/wire/frame.h"
#include "lib/wire/problem.h"
#include "lib/wire/step_facts.h"

namespace beo::agent {
namespace {

constexpr uint64_t room_for_a_step = 1 << 20;
constexpr std::string_view spare_prefix = "spare-";
// The next spare waits this long, so that its start does not delay the launch that took the last.
constexpr Millis spare_delay{100};

wire::ToStep release_order() {
  wire::ToStep order;
  order.set_release(true);
  return order;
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
    const std::string folder = folder_ + "/" + name;
    if (Fd socket = connect_unix(wire::step_socket(folder))) {
      (employed_[name] = &attach(std::move(socket), folder))->id = id;
      alive.push_back(*id);
    } else if (errno == ECONNREFUSED || errno == ENOENT) {
      clear_away(folder);
    } else {
      throw_errno("cannot connect to step " + name);
    }
  }
  start_spare_soon();
  return alive;
}

void Steps::disconnect() {
  employed_.clear();
  dismiss_spare();
  steps_.clear();
}

void Steps::deliver(const wire::ToStep& order) {
  const std::string name = wire::step_name(order.id());
  if (order.has_start() && !employed_.contains(name)) {
    try {
      employ(order.id());
    } catch (const Error& error) {
      log("step {}: {}", name, error.what());
      return report_gone(order.id(), wire::to_problem(error));
    }
  }
  if (const auto found = employed_.find(name); found != employed_.end())
    found->second->channel->send(order);
}

void Steps::release_all() {
  for (const auto& [name, step] : employed_) step->channel->send(release_order());
}

void Steps::dismiss_spare() {
  spare_timer_.cancel();
  if (spare_ != nullptr) std::exchange(spare_, nullptr)->channel->send(release_order());
}

void Steps::start_spare_soon() {
  spare_timer_.start(spare_delay, [this] {
    try {
      if (spare_ == nullptr) start_spare();
    } catch (const Error& error) {  // the next job tries again, and its user hears why it fails
      log("no spare step: {}", error.what());
    }
  });
}

// Listening before the step exists spares a wait for it.
void Steps::start_spare() {
  const std::string folder = folder_ + "/" + std::string(spare_prefix) + random_hex();
  auto [ours, theirs] = socket_pair("cannot connect to a new step");
  try {
    // Not the folders above: an agent whose own has been deleted is to exit.
    for (const std::string& path : {folder_, folder}) mkdir(path.c_str(), 0700);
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
  spare_ = &attach(std::move(ours), folder);
}

void Steps::employ(const wire::StepId& id) {
  if (!file_exists(program_))
    throw Error("beoctl's files there have been deleted", "beoctl node add {host}");
  if (free_bytes(parent_of(folder_)) < room_for_a_step) {
    throw Error("its disk is full", "free some space; see ssh {host} df -h " + parent_of(folder_));
  }
  const std::string folder = folder_ + "/" + wire::step_name(id);
  const auto takes_the_name = [&] { return rename(spare_->folder.c_str(), folder.c_str()) == 0; };
  if (spare_ == nullptr || !takes_the_name()) {
    dismiss_spare();  // its folder may have been deleted
    remove_tree(folder);
    start_spare();
    if (!takes_the_name()) throw_errno("cannot create " + folder);
  }
  spare_->folder = folder;
  spare_->id = id;
  employed_[name_of(folder)] = std::exchange(spare_, nullptr);
  start_spare_soon();
}

Steps::Step& Steps::attach(Fd socket, std::string folder) {
  Step& step =
      steps_.emplace_back(Step{net::unix_channel(loop_, std::move(socket)), std::move(folder)});
  const auto on_frame = [this, &step](std::string_view frame) {
    auto news = wire::parse<wire::FromStep>(frame);
    if (!news || !step.id) return;
    *news->mutable_id() = *step.id;
    handlers_.on_news(*news);
  };
  step.channel->start({on_frame, [this, &step](const std::string&) { on_closed(step); }});
  return step;
}

void Steps::on_closed(Step& step) {
  if (step.id) {
    employed_.erase(name_of(step.folder));
    clear_away(step.folder);
    report_gone(*step.id, {});
  } else {
    remove_tree(step.folder);
  }
  if (spare_ == &step) spare_ = nullptr;
  steps_.remove_if([&](const Step& it) { return &it == &step; });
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
