#pragma once

#include <optional>

#include "daemon/step/process/rank.h"
#include "daemon/step/process/subprocess.h"
#include "daemon/step/process/sudo.h"
#include "daemon/step/workload.h"

namespace beo::step {

// The command of an exec on one node. As with ssh, it starts in the home directory, and what it
// leaves in the background stays: `mount` and `service` start daemons.
class ExecWorkload final : public Workload {
 public:
  explicit ExecWorkload(Context& context);

  void obey(const wire::ToStep& order) override;
  void arm(Poller& poller) override;
  void reaped(pid_t pid, int status, const rusage& usage) override;
  void tick(Time now) override;
  void finish() override;

 private:
  void conclude_look();
  void heed_look(const std::string& why);  // empty if the directory works
  void do_without_home(const std::string& why);
  void refuse(const Error& error);
  void start(const std::string& password);
  void report_start();

  Context& context_;
  Environment environment_;
  bool is_in_home_;
  InputStream input_;
  Rank rank_;
  std::optional<Subprocess> look_;  // at a directory that could hang
  std::optional<Time> look_deadline_;
  std::optional<Sudo> sudo_;
  std::optional<Time> time_limit_;
  std::optional<Time> let_go_at_;
  std::optional<Time> tell_start_at_;
  bool has_started_ = false;
  bool has_timed_out_ = false;
};

}  // namespace beo::step
