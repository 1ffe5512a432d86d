#include "daemon/step/exec_workload.h"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/mpi/rank_environment.h"
#include "lib/system/mounts.h"
#include "lib/wire/step_facts.h"

namespace beo::step {
namespace {

constexpr Millis time_for_a_server{3000};
constexpr Millis time_for_last_output{2000};
// Only `top` needs to know its process, and most commands are over sooner.
constexpr Millis time_until_shown{100};

// The agent gives the step this node's HOME and USER. On the head, the caller knows them better.
Environment exec_environment(const Context& context) {
  const wire::JobSpec& job = context.spec.job();
  Environment environment =
      rank_environment(context.id, context.spec, 0, {.step_token = context.folder}, {});
  if (!context.spec.is_on_head()) {
    for (const std::string& entry : own_variables({"HOME=", "USER=", "LOGNAME="}))
      environment.put(entry);
  }
  environment.set("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
  for (const std::string& entry : job.exec().variables()) environment.put(entry);
  return environment;
}

// statvfs always asks the server, where a chdir may be answered from a cache.
std::string why_unusable(const std::string& directory) {
  struct statvfs space{};
  const bool works = chdir(directory.c_str()) == 0 && statvfs(".", &space) == 0;
  return works ? "" : errno_text(errno);
}

}  // namespace

ExecWorkload::ExecWorkload(Context& context)
    : context_(context),
      environment_(exec_environment(context)),
      is_in_home_(context.spec.job().command().directory().empty()),
      input_(context.uplink),
      rank_(context.spec.place().ranks(0), context.uplink) {
  std::string& directory = *context.spec.mutable_job()->mutable_command()->mutable_directory();
  if (is_in_home_) directory = environment_.get("HOME").value_or("");
  const MountTable mounts = MountTable::of_this_machine();
  if (mounts.mount_of(mounts.resolve(directory)).is_remote()) {
    look_.emplace([&directory] { return why_unusable(directory); });
    look_deadline_ = Clock::now() + time_for_a_server;
  } else {
    const bool works = file_exists(directory) && file_exists(directory + "/.");
    heed_look(works ? "" : errno_text(errno));
  }
}

void ExecWorkload::conclude_look() {
  const std::string why = look_->is_running() ? "it does not answer" : look_->text();
  look_->kill();
  look_.reset();
  look_deadline_.reset();
  heed_look(why);
}

void ExecWorkload::heed_look(const std::string& why) {
  const std::string trouble =
      "cannot enter " + context_.spec.job().command().directory() + " (" + why + ")";
  if (!why.empty() && !is_in_home_) return refuse(Error("not run on {host}: " + trouble));
  if (!why.empty()) do_without_home(trouble);
  context_.report_ready();
}

// Not in /, where a command meant for the home could do harm.
void ExecWorkload::do_without_home(const std::string& why) {
  const std::string empty = context_.folder + "/empty";
  mkdir(context_.folder.c_str(), 0700);
  mkdir(empty.c_str(), 0500);
  context_.spec.mutable_job()->mutable_command()->set_directory(empty);
  wire::Chunk notice;
  notice.set_rank(rank_.number());
  notice.set_is_stderr(true);
  notice.set_data("beoctl: " + why + ", so this runs in an empty folder\n");
  context_.uplink.add_output(std::move(notice));
}

void ExecWorkload::refuse(const Error& error) {
  context_.report_refusal(error);
  context_.has_let_go = true;
}

void ExecWorkload::obey(const wire::ToStep& order) {
  if (order.has_input()) input_.add(order.input());
  if (order.has_signal()) sudo_ ? sudo_->signal(order.signal()) : rank_.signal(order.signal());
  const bool may_start = !look_ && !context_.has_let_go && !context_.shutdown.has_begun();
  if (order.has_go() && may_start && !std::exchange(has_started_, true)) start(order.password());
}

void ExecWorkload::start(const std::string& password) {
  wire::JobSpec& job = *context_.spec.mutable_job();
  std::vector<std::string> argv(job.command().argv().begin(), job.command().argv().end());
  argv[0] = system_program(argv[0]);
  if (!file_exists(argv[0])) argv[0] = "/bin/sh";
  if (job.exec().sudo() && geteuid() != 0)
    sudo_.emplace(context_.folder, password)
        .wrap(argv, environment_, Environment(job.exec().variables()));
  job.mutable_command()->mutable_argv()->Assign(argv.begin(), argv.end());
  rank_.start(job, {job.command(), environment_.entries()}, &input_);
  if (sudo_) sudo_->set_pid(rank_.pid());
  if (job.time_limit_ms() != 0) time_limit_ = Clock::now() + Millis(job.time_limit_ms());
  tell_start_at_ = Clock::now() + time_until_shown;
}

void ExecWorkload::report_start() {
  tell_start_at_.reset();
  wire::StepEvent event;
  event.mutable_started()->set_step_pid(getpid());
  wire::RankProcess& process = *event.mutable_started()->add_ranks();
  process.set_rank(rank_.number());
  process.set_pid(rank_.pid());
  context_.uplink.report(std::move(event));
}

void ExecWorkload::arm(Poller& poller) {
  if (context_.has_let_go) return;
  if (look_) look_->arm(poller);
  if (sudo_) sudo_->arm(poller);
  input_.arm(poller);
  rank_.arm(poller);
  if (context_.shutdown.has_begun()) return;
  for (const auto& deadline : {look_deadline_, time_limit_, let_go_at_, tell_start_at_})
    poller.wake_at(deadline);
}

void ExecWorkload::reaped(pid_t pid, int status, const rusage& usage) {
  if (look_) look_->reaped(pid);
  if (pid != rank_.pid()) return;
  input_.close();
  time_limit_.reset();
  tell_start_at_.reset();
  let_go_at_ = Clock::now() + time_for_last_output;
  wire::StepEvent event;
  wire::RankExit& exit = *event.mutable_exit() = rank_.reaped(status, usage);
  exit.set_timed_out(has_timed_out_);
  const auto refusal = sudo_ && !exit.victim() ? sudo_->refusal(exit.exit_code()) : std::nullopt;
  refusal ? context_.report_refusal(*refusal) : context_.uplink.report(std::move(event));
}

void ExecWorkload::tick(Time now) {
  if (context_.has_let_go) return;
  input_.tick(now);
  rank_.tick(now);
  Shutdown& shutdown = context_.shutdown;
  if (!shutdown.has_begun()) {
    if (look_ && (!look_->is_running() || now >= look_deadline_.value_or(Time::max())))
      conclude_look();
    if (tell_start_at_ && now >= *tell_start_at_) report_start();
    if (let_go_at_ && (now >= *let_go_at_ || !rank_.has_open_output())) context_.has_let_go = true;
    has_timed_out_ = time_limit_ && now >= *time_limit_;
    if (has_timed_out_) shutdown.begin(wire::stop_on_request(), now);
  }
  if (!shutdown.is_signalling(now)) return;
  rank_.mark_as_victim();
  if (sudo_) sudo_->stop(shutdown.is_killing(now) ? SIGKILL : SIGTERM);
}

void ExecWorkload::finish() {
  input_.close();
  rank_.close_streams();
}

}  // namespace beo::step
