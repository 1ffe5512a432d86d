#pragma once

#include <sys/types.h>

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>

#include "lib/net/channel.h"
#include "lib/wire/probe.pb.h"

namespace beo::agent {

// Starts a probe for each conversation and routes its messages. One that asks about a share waits
// while another is busy there, so probes cannot pile up on a hung mount, even if none can be
// killed.
class Probes {
 public:
  Probes(net::Loop& loop, std::function<void(wire::FromProbe&)> on_answer);

  void deliver(const wire::ToProbe& question);
  void close_all();
  void reaped(pid_t pid);

  // Whether any share that has been asked about is mounted otherwise than at the last call.
  [[nodiscard]] bool have_mounts_changed();

 private:
  struct Probe {
    uint64_t conversation = 0;
    std::string mount;  // empty if it is not about a share
    pid_t pid = 0;      // 0 once it has exited
    bool busy = true;
    std::unique_ptr<net::Channel> channel;  // null once it is closed
  };

  void start_waiting();
  void start(const wire::ToProbe& question, std::string mount);
  void on_frame(Probe& probe, std::string_view frame);
  void fail(uint64_t conversation, const std::string& cause);
  void forget_ended();

  net::Loop& loop_;
  std::string program_;
  std::function<void(wire::FromProbe&)> on_answer_;
  std::list<Probe> probes_;
  std::list<wire::ToProbe> waiting_;
  std::map<std::string, std::string> mounts_;  // by share
};

}  // namespace beo::agent
