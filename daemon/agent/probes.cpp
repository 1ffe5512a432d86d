#include "daemon/agent/probes.h"

#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>

#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/base/os/unix_socket.h"
#include "lib/system/mounts.h"
#include "lib/wire/frame.h"
#include "lib/wire/problem.h"

namespace beo::agent {
namespace {

std::string mount_of(const std::string& share) {
  const MountTable mounts = MountTable::of_this_machine();
  const MountEntry mount = mounts.mount_of(mounts.resolve(share));
  return fmt::format("{} {} {} {} {}", share, mount.device, mount.root, mount.noexec,
                     mount.read_only);
}

}  // namespace

Probes::Probes(net::Loop& loop, std::function<void(wire::FromProbe&)> on_answer)
    : loop_(loop), program_(own_folder() + "/beo-probe"), on_answer_(std::move(on_answer)) {}

void Probes::deliver(const wire::ToProbe& question) {
  const uint64_t conversation = question.conversation();
  const auto probe = std::ranges::find(probes_, conversation, &Probe::conversation);
  if (question.has_close()) {
    waiting_.remove_if([&](const wire::ToProbe& it) { return it.conversation() == conversation; });
    if (probe != probes_.end()) probe->channel.reset();
    forget_ended();
  } else if (probe == probes_.end()) {
    waiting_.push_back(question);
    start_waiting();
  } else if (probe->channel) {
    probe->busy = true;
    probe->channel->send(question);
  }
}

bool Probes::have_mounts_changed() {
  const auto before = mounts_;
  for (auto& [share, mount] : mounts_) mount = mount_of(share);
  start_waiting();  // a probe that hangs on the old mount holds up nobody
  return mounts_ != before;
}

void Probes::start_waiting() {
  for (auto question = waiting_.begin(); question != waiting_.end();) {
    const std::string& share = question->share();
    if (!share.empty() && !mounts_.contains(share)) mounts_[share] = mount_of(share);
    std::string mount = share.empty() ? "" : mounts_[share];
    const auto is_in_the_way = [&](const Probe& it) {
      return it.pid != 0 && it.busy && it.mount == mount;
    };
    if (!mount.empty() && std::ranges::any_of(probes_, is_in_the_way)) {
      ++question;
      continue;
    }
    try {
      start(*question, std::move(mount));
    } catch (const Error& error) {
      fail(question->conversation(), error.what());
    }
    question = waiting_.erase(question);
  }
}

void Probes::start(const wire::ToProbe& question, std::string mount) {
  auto [ours, theirs] = socket_pair("cannot start a probe");
  // A name server that is away must not use up the doctor's time.
  std::vector<std::string> environment{"RES_OPTIONS=timeout:1 attempts:1"};
  // For the agent that an upgrade starts.
  std::ranges::move(own_variables({"HOME=", "HWLOC_"}), std::back_inserter(environment));
  const pid_t pid = spawn({program_, {"beo-probe"}, environment, {theirs.get()}});
  Probe& probe = probes_.emplace_back(Probe{question.conversation(), std::move(mount), pid});
  probe.channel = net::unix_channel(loop_, std::move(ours));
  const auto closed = [this, &probe](const std::string&) {
    probe.channel.reset();
    fail(probe.conversation, "its probe ended early");
    forget_ended();
  };
  probe.channel->start(
      {[this, &probe](std::string_view frame) { on_frame(probe, frame); }, closed});
  probe.channel->send(question);
}

void Probes::on_frame(Probe& probe, std::string_view frame) {
  auto answer = wire::parse<wire::FromProbe>(frame);
  if (!answer) return;
  answer->set_conversation(probe.conversation);
  answer->set_unix_ms(unix_millis());
  probe.busy = answer->more();
  on_answer_(*answer);
  start_waiting();
}

void Probes::fail(uint64_t conversation, const std::string& cause) {
  wire::FromProbe answer;
  answer.set_conversation(conversation);
  *answer.mutable_problem() = wire::to_problem(Error(cause, "beoctl node add {host}"));
  on_answer_(answer);
}

void Probes::close_all() {
  waiting_.clear();
  for (Probe& probe : probes_) probe.channel.reset();
  forget_ended();
}

void Probes::reaped(pid_t pid) {
  const auto probe = std::ranges::find(probes_, pid, &Probe::pid);
  if (probe == probes_.end()) return;
  probe->pid = 0;
  forget_ended();
  start_waiting();
}

void Probes::forget_ended() {
  probes_.remove_if([](const Probe& it) { return it.pid == 0 && !it.channel; });
}

}  // namespace beo::agent
