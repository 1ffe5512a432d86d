// Starts a program that may lie on the share. The step does not wait for the chdir or the exec,
// either of which can hang. If one fails, the child says why on its stderr and exits as a shell
// does.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "lib/base/os/fd.h"
#include "lib/wire/job.pb.h"

namespace beo::step {

// Above the descriptors that shell scripts use for themselves.
inline constexpr int pmi_descriptor = 63;

struct Child {
  std::vector<std::string> argv;
  std::vector<std::string> environment;
  std::array<int, 3> stdio{-1, -1, -1};  // -1: /dev/null
  int pmi = -1;
  bool controlling_terminal = false;      // on stdin
  const wire::Command* caller = nullptr;  // whose directory, umask and limits it gets
  bool needs_directory = true;
  bool searches_directory = false;  // for the program, after PATH
  std::vector<uint32_t> cpus;
  std::string cgroup;
  uint64_t mark = 0;  // see `children_of_session`
};

// The child leads a new session, and is killed if the step dies.
pid_t start_child(const Child& child);

// The same, with an environment that is too large to copy for each rank.
pid_t start_child(const Child& child, const std::vector<std::string>& environment);

// Its path, whatever the user's PATH is. If it is missing, a path that does not exist.
[[nodiscard]] std::string system_program(const std::string& name);

// Forks, with the same ties to the step. Returns 0 in the child.
pid_t fork_child();

// Blocks SIGCHLD and the signals that ask a process to end, and returns a signalfd for them, which
// does not block. Children get the defaults back.
[[nodiscard]] Fd watch_signals();

}  // namespace beo::step
