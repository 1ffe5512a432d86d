#include "daemon/step/worker.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <memory>

#include "daemon/step/checks/checks_workload.h"
#include "daemon/step/exec_workload.h"
#include "daemon/step/process/child.h"
#include "daemon/step/process/descendants.h"
#include "daemon/step/ranks_workload.h"
#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/base/units.h"
#include "lib/wire/job_facts.h"
#include "lib/wire/step_facts.h"

namespace beo::step {
namespace {

// PATH and LD_PRELOAD cannot hold a colon or a blank, and Open MPI puts paths into shell text. So
// such a folder gets another name, which lasts as long as this process.
std::string listable_name(const std::string& folder) {
  if (folder.find_first_of(" \t\n:,$\"`\\") == std::string::npos) return folder;
  return fmt::format("/proc/{}/fd/{}", getpid(), open(folder.c_str(), O_PATH | O_CLOEXEC));
}

class Worker {
 public:
  explicit Worker(WorkerSetup setup)
      : setup_(std::move(setup)),
        context_{Uplink(std::move(setup_.listener), std::move(setup_.agent),
                        std::bind_front(&Worker::obey, this), [this] {
                          if (workload_) workload_->on_reconnect();
                        })} {
    context_.folder = setup_.folder;
    context_.programs = listable_name(own_folder());
    setup_.title.set(name_of(setup_.folder));
  }

  void run() {
    while (!(leaving_ && done_ && !has_children_)) attempt([this] { turn(); });
    context_.uplink.flush();
    unlink(wire::step_socket(context_.folder).c_str());  // tells the agent that nothing is left
  }

 private:
  void attempt(const std::function<void()>& work) {
    try {
      work();
      advance();
    } catch (const Error& error) {
      context_.report_breakdown(error);
      advance();
    }
  }

  void turn() {
    Poller poller;
    poller.on(signals_.get(), POLLIN, [this] { read_signals(); });
    poller.on(setup_.keeper.get(), POLLIN, [this] {
      setup_.keeper.reset();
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
    for (signalfd_siginfo signal{}; read(signals_.get(), &signal, sizeof signal) > 0;) {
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
    const wire::JobSpec& job = context_.spec.job();
    if (order.id().role() == wire::RANKS && (wire::may_run_mpi(job) || job.exec().sudo())) {
      mkdir(context_.folder.c_str(), 0700);
      context_.listable_folder = listable_name(context_.folder);
    }
    context_.uplink.open_spool(context_.folder, context_.spec.log_limit_bytes());
    try {
      if (order.id().role() == wire::CHECKS) {
        workload_ = std::make_unique<ChecksWorkload>(context_);
      } else if (job.has_exec()) {
        workload_ = std::make_unique<ExecWorkload>(context_);
      } else {
        workload_ = std::make_unique<RanksWorkload>(context_);
      }
    } catch (const Error& error) {
      context_.report_refusal(error);
    }
  }

  WorkerSetup setup_;
  Fd signals_ = watch_signals();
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

void run_worker(WorkerSetup setup) {
  Worker(std::move(setup)).run();
  _exit(0);
}

}  // namespace beo::step
