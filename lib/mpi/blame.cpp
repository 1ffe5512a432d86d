#include "lib/mpi/blame.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "lib/base/error.h"
#include "lib/base/os/process.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace beo {
namespace {

// Failures closer together than this are taken for one event.
constexpr Millis same_event{1000};

// The lower, the less likely it is that another rank was the cause.
int doubt(const wire::RankExit& exit) {
  if (exit.signal() == SIGPIPE || exit.by_library()) return 4;
  if (exit.signal() != 0 || !exit.pmi_error().empty()) return 0;
  if (exit.phase() == wire::ABORTED) return 1;
  return exit.exit_code() != 0 ? 2 : 3;
}

}  // namespace

bool has_failed(const wire::RankExit& exit) {
  if (exit.victim()) return false;
  return exit.signal() != 0 || exit.exit_code() != 0 || exit.was_awaited() ||
         exit.phase() == wire::INITIALIZED || exit.phase() == wire::ABORTED;
}

bool ends_the_job(const wire::RankExit& exit) {
  return has_failed(exit) && (exit.phase() != wire::FINALIZED || exit.signal() != 0 ||
                              exit.was_awaited() || !exit.pmi_error().empty());
}

const wire::RankExit* first_failure(std::span<const TimedExit> exits) {
  std::vector<const TimedExit*> failed;
  for (const TimedExit& timed : exits) {
    if (has_failed(timed.exit)) failed.push_back(&timed);
  }
  if (failed.empty()) return nullptr;
  const Time earliest = std::ranges::min(failed, {}, &TimedExit::time)->time;
  const auto order = [&](const TimedExit* timed) {
    return std::tuple(timed->time > earliest + same_event, doubt(timed->exit), timed->time);
  };
  return &std::ranges::min(failed, {}, order)->exit;
}

int failure_code(const wire::RankExit& exit) {
  if (exit.signal() != 0) return exit_code::signal_base + exit.signal();
  const int code = exit.exit_code() & 0xff;
  return code != 0 ? code : exit_code::failure;
}

std::string describe_failure(const wire::RankExit& exit) {
  if (exit.memory_limit_bytes() != 0)
    return "went over its --mem of " + format_size(exit.memory_limit_bytes()) + ", and was killed";
  if (exit.out_of_memory()) {
    return fmt::format(
        "ran out of memory and was killed by the kernel, at a peak of {} on a node with {}",
        format_size(exit.peak_memory_bytes()), format_size(exit.node_memory_bytes()));
  }
  if (!exit.pmi_error().empty()) return printable(exit.pmi_error());
  if (exit.signal() != 0) {
    return "was killed by " + describe_signal(exit.signal()) +
           (exit.by_library() ? " inside its MPI library" : "");
  }
  if (exit.by_library())
    return fmt::format("was aborted by an MPI error (code {})", failure_code(exit));
  const int code = exit.exit_code();
  if (exit.phase() == wire::ABORTED) return fmt::format("called MPI_Abort with code {}", code);
  if (exit.phase() == wire::INITIALIZED)
    return fmt::format("exited with code {} without calling MPI_Finalize", code);
  if (code != 0 || !exit.was_awaited()) return fmt::format("exited with code {}", code);
  if (exit.programs() == 0)
    return "exited with code 0 without calling MPI_Init, which other ranks did";
  return fmt::format("exited with code 0 after {}, while other ranks started one more",
                     count_of(exit.programs(), "MPI program"));
}

}  // namespace beo
