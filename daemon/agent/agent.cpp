#include "daemon/agent/agent.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "daemon/agent/probes.h"
#include "daemon/agent/steps.h"
#include "lib/base/architecture.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/ipv4.h"
#include "lib/base/log.h"
#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/base/version.h"
#include "lib/install/boot_units.h"
#include "lib/install/revival_key.h"
#include "lib/net/tls.h"
#include "lib/state/agent_folder.h"
#include "lib/state/folder.h"
#include "lib/state/folder_lock.h"
#include "lib/state/kit.h"
#include "lib/system/account.h"
#include "lib/system/mounts.h"
#include "lib/telemetry/procfs.h"
#include "lib/telemetry/sampler.h"
#include "lib/topology/topology.h"
#include "lib/wire/frame.h"
#include "lib/wire/link.pb.h"

namespace beo::agent {
namespace {

// Keeps a probe reading the GPUs, so that a hung driver stalls only that. Where it finds none, it
// looks again only now and then.
class GpuWatch {
 public:
  explicit GpuWatch(net::Loop& loop)
      : probes_(loop, [this](wire::FromProbe& answer) { take(answer); }) {}

  // Adds the last reading, and asks for the next.
  void add_to(wire::Sample& sample, Time now);
  void reaped(pid_t pid) { probes_.reaped(pid); }

 private:
  void take(wire::FromProbe& answer);

  Probes probes_;
  uint64_t conversation_ = 1;
  bool is_asking_ = false;
  bool has_had_gpus_ = false;
  bool has_read_ = false;
  Time asked_;
  Time next_question_;
  wire::Gpus last_;
};

constexpr std::chrono::seconds pause_without_gpus{60};
constexpr std::chrono::seconds reading_lasts{5};

void GpuWatch::add_to(wire::Sample& sample, Time now) {
  *sample.mutable_gpus() = last_.gpus();
  sample.set_gpus_unread(!has_read_);
  sample.set_gpus_hang(is_asking_ && now - asked_ > reading_lasts);
  // A probe that found nothing goes here, and not from within its own handler.
  if (!is_asking_ && last_.gpus().empty()) probes_.close_all();
  if (is_asking_ || now < next_question_) return;
  wire::ToProbe question;
  question.set_conversation(conversation_);
  question.set_gpus(true);
  is_asking_ = true;
  asked_ = now;
  probes_.deliver(question);
}

void GpuWatch::take(wire::FromProbe& answer) {
  if (answer.conversation() != conversation_) return;
  is_asking_ = false;
  last_ = std::move(*answer.mutable_gpus());
  has_had_gpus_ = has_had_gpus_ || !last_.gpus().empty();
  if (last_.gpus().empty()) {
    ++conversation_;
    next_question_ = Clock::now() + (has_had_gpus_ ? reading_lasts : pause_without_gpus);
  }
  has_read_ = true;
}

constexpr Millis first_retry{20};
constexpr Millis longest_retry{500};
constexpr std::chrono::hours housekeeping_interval{6};

std::vector<uint32_t> cpus_of(const wire::Topology& topology) {
  std::vector<uint32_t> cpus;
  for (const auto& core : topology.cores()) {
    cpus.insert(cpus.end(), core.cpus().begin(), core.cpus().end());
  }
  return cpus;
}

// A home that other machines see too is left to the head, and might hang.
void tidy_own_home(const wire::Enrolment& enrolment) {
  if (is_loopback(enrolment.controller_addresses(0))) return;
  const MountTable mounts = MountTable::of_this_machine();
  const std::vector<std::string> shares(enrolment.share_paths().begin(),
                                        enrolment.share_paths().end());
  const std::string home = mounts.resolve(home_folder());
  if (unfit_for_state(home_folder(), mounts, shares) || unfit_for_state(home, mounts, shares) ||
      mounts.mount_of(home).is_bind())
    return;
  forget_revival_key(enrolment.cluster());
  remove_unit(agent_unit_name(enrolment.cluster()));
}

class Agent {
 public:
  explicit Agent(std::string folder) : folder_(std::move(folder)) {}

  // True if the node was removed from the cluster.
  bool run() {
    log("agent {} of {} started", version(), enrolment_.node());
    loop_.on_signals({SIGTERM, SIGINT}, [this] { loop_.stop(); });
    loop_.on_signals({SIGCHLD}, [this] {
      for (pid_t pid = 0; (pid = waitpid(-1, nullptr, WNOHANG)) > 0;) {
        probes_.reaped(pid);
        gpus_.reaped(pid);
      }
    });
    loop_.on_change(open_file("/proc/self/mountinfo", O_RDONLY), [this] { on_mounts_changed(); });
    keep_house();
    dial();
    loop_.run();
    log("stopped");
    return removed_;
  }

  [[nodiscard]] const wire::Enrolment& enrolment() const { return enrolment_; }

 private:
  void keep_house() {
    const std::string root = parent_of(parent_of(folder_));
    keep_fresh(root);
    prune_programs(root);
    housekeeping_.start(housekeeping_interval, [this] { keep_house(); });
  }

  void dial() {
    const auto& addresses = enrolment_.controller_addresses();
    const std::string& address = addresses[static_cast<int>(address_turn_ % addresses.size())];
    net::connect_tls(
        loop_, address, static_cast<int>(enrolment_.controller_port()), enrolment_.node(),
        enrolment_.key(), [this, address](net::TlsLink link) {
          if (link.channel) return linked(std::move(link));
          ++address_turn_;
          redial(fmt::format("cannot reach the controller at {}: {}", address, link.failure));
        });
  }

  void redial(const std::string& why) {
    if (failures_logged_++ < enrolment_.controller_addresses_size() + 1) log_line(why);
    link_.reset();
    steps_.disconnect();
    probes_.close_all();
    if (leaving_ || is_homeless()) return loop_.stop();
    timer_.start(retry_, [this] { dial(); });
    retry_ = std::min(retry_ * 2, longest_retry);
  }

  void linked(net::TlsLink link) {
    link_ = std::move(link.channel);
    link_->start({[this](std::string_view frame) { obey(frame); },
                  [this](const std::string& why) { redial("link lost: " + why); }});
    wire::FromAgent message;
    wire::Hello& hello = *message.mutable_hello();
    hello.set_protocol(wire::protocol_version);
    hello.set_step_protocol(wire::step_protocol_version);
    hello.set_version(std::string(version()));
    hello.set_build(name_of(own_folder()));
    hello.set_architecture(own_architecture().name());
    hello.set_boot_id(boot_id());
    hello.set_address(link.local_address);
    hello.set_log_path(folder_ + "/agent.log");
    *hello.mutable_topology() = topology_;
    hello.mutable_cpu_features()->Assign(cpu_features_.begin(), cpu_features_.end());
    *hello.mutable_sample() = sample();
    try {
      for (const auto& id : steps_.connect()) *hello.add_steps() = id;
    } catch (const Error& error) {
      return redial(error.what());
    }
    link_->send(message);
  }

  void obey(std::string_view frame) {
    const auto order = wire::parse<wire::ToAgent>(frame);
    if (!order) throw Error("the controller sent a message that cannot be read");
    if (leaving_) return;
    if (order->has_step()) steps_.deliver(order->step());
    if (order->has_probe()) probes_.deliver(order->probe());
    if (order->has_heartbeat_ms()) {
      if (std::exchange(failures_logged_, 0) != 0) log("linked");
      retry_ = first_retry;
      beat(Millis(order->heartbeat_ms()));
    }
    if (order->has_shutdown()) {
      removed_ = order->shutdown().remove_files();
      leave(removed_ || order->shutdown().replaced());
    }
  }

  // Steps that have been released go first, so that nothing is left when the link ends.
  void leave(bool for_good) {
    leaving_ = true;
    probes_.close_all();
    if (for_good) steps_.release_all();
    timer_.start(Millis(steps_.empty() ? 0 : 2000), [this] { loop_.stop(); });
  }

  // Without its folder it can start no step, and nothing would stop a second agent.
  [[nodiscard]] bool is_homeless() const { return !file_exists(folder_); }

  wire::Sample sample() {
    wire::Sample sample = sampler_.sample(Clock::now());
    gpus_.add_to(sample, Clock::now());
    return sample;
  }

  void beat(Millis interval) {
    timer_.start(interval, [this, interval] {
      if (is_homeless()) return leave(true);
      wire::FromAgent message;
      *message.mutable_sample() = sample();
      link_->send(message);
      beat(interval);
    });
  }

  void pass_on(wire::FromStep& news) {
    wire::FromAgent message;
    message.mutable_step()->Swap(&news);
    link_->send(message);
  }

  void pass_on(wire::FromProbe& answer) {
    wire::FromAgent message;
    message.mutable_probe()->Swap(&answer);
    link_->send(message);
  }

  // Containers come and go with mounts of their own, which concern nobody here.
  void on_mounts_changed() {
    if (!link_ || !probes_.have_mounts_changed()) return;
    wire::FromAgent message;
    message.set_mounts_changed(true);
    link_->send(message);
  }

  std::string folder_;
  wire::Enrolment enrolment_ = load_enrolment(folder_);
  wire::Topology topology_ = discover_topology();
  std::vector<std::string> cpu_features_ = cpu_features();
  Sampler sampler_{cpus_of(topology_)};
  net::Loop loop_;
  net::Timer timer_{loop_};  // the next heartbeat, or the next try
  net::Timer housekeeping_{loop_};
  Steps steps_{loop_,
               folder_,
               {[this](wire::FromStep& news) { pass_on(news); },
                [this] {
                  if (leaving_) loop_.stop();
                }}};
  Probes probes_{loop_, [this](wire::FromProbe& answer) { pass_on(answer); }};
  GpuWatch gpus_{loop_};
  std::unique_ptr<net::Channel> link_;
  size_t address_turn_ = 0;
  Millis retry_ = first_retry;
  int failures_logged_ = 0;
  bool leaving_ = false;
  bool removed_ = false;
};

}  // namespace

void run(const std::string& folder) {
  prepare_daemon();
  const auto lock = claim_folder(folder);
  if (!lock) return;
  const Fd kit_lock = hold_programs(own_folder());
  open_log(folder + "/agent.log");
  try {
    Agent agent(folder);
    if (!agent.run()) return;
    remove_agent_files(folder);
    tidy_own_home(agent.enrolment());
  } catch (const std::exception& error) {
    log("failed: {}", error.what());
    throw;
  }
}

}  // namespace beo::agent
