#include "lib/diagnosis/launch/signal_cause.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <csignal>

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/telemetry/procfs.h"

namespace beo {
namespace {

// A container's default. The dead rank's own segments may be free again by now.
constexpr uint64_t little_shared_memory = 64 << 20;

std::optional<Error> older_cpu(const wire::StepSpec& step) {
  std::vector<std::string> lacking;
  std::ranges::set_difference(step.head_cpu_features(), cpu_features(),
                              std::back_inserter(lacking));
  if (lacking.empty()) return std::nullopt;
  return Error("the CPU of {host} lacks what the head's has: " + join(lacking, " "),
               "build without -march=native, or on the oldest node");
}

std::optional<Error> full_shared_memory() {
  struct statvfs shm{};
  if (statvfs("/dev/shm", &shm) != 0 || shm.f_blocks == 0) return std::nullopt;
  const uint64_t free = uint64_t{shm.f_bavail} * shm.f_frsize;
  if (free > little_shared_memory) return std::nullopt;
  return Error(fmt::format("/dev/shm on {{host}} has only {} of {} free, and running out of it "
                           "causes this signal",
                           format_size(free), format_size(uint64_t{shm.f_blocks} * shm.f_frsize)),
               "remove old files from it, or: beoctl exec --sudo -w {hosts} mount -o "
               "remount,size=50% /dev/shm");
}

std::optional<Error> smaller_stack(const wire::Command& caller) {
  const auto wanted = std::ranges::find(caller.limits(), RLIMIT_STACK, &wire::Limit::resource);
  rlimit here{};
  if (wanted == caller.limits().end() || getrlimit(RLIMIT_STACK, &here) != 0 ||
      here.rlim_max >= wanted->soft()) {
    return std::nullopt;
  }
  return Error(
      fmt::format("the stack is limited to {} on {{host}}, which is less than in your shell",
                  format_size(here.rlim_max)),
      "raise the hard limit in /etc/security/limits.conf there, then: beoctl down; beoctl up");
}

}  // namespace

std::optional<Error> likely_cause(int signal, const wire::StepSpec& step) {
  if (signal == SIGILL) return older_cpu(step);
  if (signal == SIGBUS) return full_shared_memory();
  if (signal == SIGSEGV) return smaller_stack(step.job().command());
  return std::nullopt;
}

}  // namespace beo
