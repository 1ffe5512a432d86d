#include "daemon/step/worker.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <memory>

#include "daemon/step/descendants.h"
#include "daemon/step/exec_workload.h"
#include "daemon/step/head_workload.h"
#include "daemon/step/ranks_workload.h"
#include "lib/base/files.h"
#include "lib/base/signal_names.h"
#include "lib/base/units.h"
#include "lib/state/kit.h"
#include "lib/wire/step_folder.h"
#include "lib/wire/stop_times.h"

namespace beo::step {
namespace {

Fd watch_signals() {
  sigset_t watched;
  sigemptyset(&watched);
  for (const int number : {SIGCHLD, SIGTERM, SIGINT, SIGHUP}) sigaddset(&watched, number);
  sigprocmask(SIG_BLOCK, &watched, nullptr);
  return Fd(signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK));
}

// PATH and LD_PRELOAD cannot hold a colon or a blank, so such a folder gets another name.
std::string listable_name(const std::string& folder, const Fd& opened) {
  if (folder.find_first_of(" :$") == std::string::npos) return folder;
  return fmt::format("/proc/{}/fd/{}", getpid(), opened.get());
}

class Worker {
 public:
  Worker(const std::string& folder, Fd listener, Fd keeper)
      : keeper_(std::move(keeper)),
        folder_(open_file(folder, O_PATH)),
        context_{folder, listable_name(folder, folder_), listable_name(own_folder(), programs_),
                 Uplink(std::move(listener), folder,
                        [this](const wire::ToStep& order) { obey(order); })} {}

  void run() {
    while (!(leaving_ && done_ && !has_children_)) {
      try {
        turn();
      } catch (const Error& error) {
        context_.report_breakdown(error);
        advance();
      }
    }
    context_.uplink.flush();
    unlink(wire::step_socket(context_.folder).c_str());
  }

 private:
  void turn() {
    Poller poller;
    poller.on(signals_.get(), POLLIN, [this] { read_signals(); });
    poller.on(keeper_.get(), POLLIN, [this] {
      keeper_.reset();
      context_.report_breakdown(Error("the job's step on {host} was killed"));
    });
    if (workload_) workload_->arm(poller);
    if (has_children_) context_.shutdown.arm(poller);
    context_.uplink.arm(poller);
    if (!context_.uplink.is_connected() && !leaving_) poller.wake_at(next_look_);
    if (!context_.shutdown.has_begun()) poller.wake_at(lease_ends_);
    poller.wait();
    if (lease_ends_ && Clock::now() >= *lease_ends_ && !context_.shutdown.has_begun())
      give_up_lease();
    if (!context_.uplink.is_connected() && Clock::now() >= next_look_) leave_if_forsaken();
    advance();
  }

  // The controller may be about to start the job again elsewhere.
  void give_up_lease() {
    context_.report_breakdown(Error("{host} had no word from the controller for " +
                                        format_duration(Millis(context_.spec.lease_ms())) +
                                        ", and ended its ranks",
                                    "", exit_code::refused));
  }

  // With its folder deleted, nobody could ever come for the result, or stop the job.
  void leave_if_forsaken() {
    next_look_ = Clock::now() + std::chrono::seconds(2);
    if (access(wire::step_socket(context_.folder).c_str(), F_OK) == 0 || errno != ENOENT) return;
    leaving_ = true;
    context_.shutdown.begin(wire::stop_on_request(), Clock::now());
  }

  // Reaps first: a rank that is dead already must not be taken for a victim.
  void advance() {
    reap();
    const Time now = Clock::now();
    if (workload_) workload_->tick(now);
    has_children_ = has_children_ && !context_.has_let_go;
    if (has_children_) context_.shutdown.send_signals(now);
    if (done_ || !(context_.shutdown.has_begun() || context_.has_let_go)) return;
    if (has_children_ && !context_.shutdown.has_given_up(now)) return;
    done_ = true;
    if (workload_) workload_->finish();
    context_.uplink.report_done(has_children_ ? describe_children() : "");
  }

  void reap() {
    int status = 0;
    rusage usage{};
    pid_t pid = 0;
    while ((pid = wait4(-1, &status, WNOHANG, &usage)) > 0) {
      if (workload_) workload_->reaped(pid, status, usage);
    }
    has_children_ = pid == 0;
  }

  void read_signals() {
    signalfd_siginfo signal{};
    while (read(signals_.get(), &signal, sizeof signal) > 0) {
      if (signal.ssi_signo == SIGCHLD) continue;
      leaving_ = true;
      context_.report_breakdown(Error("the job's step on {host} was ended by " +
                                      describe_signal(static_cast<int>(signal.ssi_signo))));
    }
  }

  void obey(const wire::ToStep& order) {
    if (order.has_start()) {
      start(order);
    } else if (order.has_stop()) {
      context_.shutdown.begin(order.stop(), Clock::now());
    } else if (order.has_release()) {
      leaving_ = true;
      context_.shutdown.begin(wire::stop_at_once(), Clock::now());
    } else if (order.has_let_finish()) {
      leaving_ = true;
      if (!has_children_) context_.shutdown.begin(wire::stop_at_once(), Clock::now());
    } else if (workload_) {
      try {
        workload_->obey(order);
      } catch (const Error& error) {
        context_.report_breakdown(error);
      }
    }
    if (context_.spec.lease_ms() != 0)
      lease_ends_ = Clock::now() + Millis(context_.spec.lease_ms());
  }

  void start(const wire::ToStep& order) {
    if (std::exchange(started_, true) || context_.shutdown.has_begun()) return;
    context_.id = order.id();
    context_.spec = order.start();
    context_.uplink.set_log_limit(context_.spec.log_limit_bytes());
    try {
      if (order.id().role() == wire::MPIRUN) {
        workload_ = std::make_unique<HeadWorkload>(context_);
      } else if (context_.spec.job().has_exec()) {
        workload_ = std::make_unique<ExecWorkload>(context_);
      } else {
        workload_ = std::make_unique<RanksWorkload>(context_);
      }
    } catch (const Error& error) {
      context_.report_refusal(error);
    }
  }

  Fd signals_ = watch_signals();
  Fd kit_lock_ = hold_programs(own_folder());
  Fd programs_ = open_file(own_folder(), O_PATH);
  Fd keeper_;
  Fd folder_;
  Context context_;
  std::unique_ptr<Workload> workload_;
  Time next_look_;
  std::optional<Time> lease_ends_;
  bool started_ = false;
  bool has_children_ = false;
  bool done_ = false;
  bool leaving_ = false;
};

}  // namespace

void run_worker(const std::string& folder, Fd listener, Fd keeper) {
  Worker(folder, std::move(listener), std::move(keeper)).run();
}

}  // namespace beo::step
