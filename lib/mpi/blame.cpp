#include "lib/mpi/blame.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "lib/base/error.h"
#include "lib/base/signal_names.h"
#include "lib/base/units.h"
#include "lib/mpi/crash_words.h"

namespace beo {
namespace {

// Failures closer together than this are taken for one event.
constexpr Millis same_event{1000};

// How MPICH and UCX report that a peer has gone.
constexpr std::array peer_gone = {"Connection reset by remote peer",
                                  "Endpoint timeout",
                                  "Connection reset by peer",
                                  "Communication error with rank",
                                  "Destination is unreachable",
                                  "No such process",
                                  "Connection refused",
                                  "Process failed",
                                  "Other MPI error",
                                  "Failure during collective"};

// The lower, the less likely it is that another rank was the cause.
int doubt(const wire::RankExit& exit) {
  if (exit.signal() == SIGPIPE || lost_a_peer(exit)) return 4;
  if (exit.signal() != 0) return 0;
  if (exit.phase() == wire::ABORTED) return 1;
  return exit.exit_code() != 0 ? 2 : 3;
}

}  // namespace

bool lost_a_peer(const wire::RankExit& exit) {
  if (exit.phase() == wire::BEFORE_INIT) return false;
  // In MPICH 5 a rank runs on after its own abort, and may crash of that.
  if (exit.phase() != wire::ABORTED && exit.last_lines().find(crash_words) != std::string::npos)
    return true;
  return std::ranges::any_of(peer_gone, [&](const char* words) {
    return exit.last_lines().find(words) != std::string::npos;
  });
}

bool has_failed(const wire::RankExit& exit, bool mpi_started) {
  if (exit.victim()) return false;
  if (exit.signal() != 0 || exit.exit_code() != 0) return true;
  return exit.phase() == wire::BEFORE_INIT ? mpi_started : exit.phase() != wire::FINALIZED;
}

bool ends_the_job(const wire::RankExit& exit, bool mpi_started) {
  return has_failed(exit, mpi_started) && (exit.phase() != wire::FINALIZED || exit.signal() != 0);
}

const wire::RankExit* first_failure(std::span<const TimedExit> exits, bool mpi_started) {
  std::vector<const TimedExit*> failed;
  for (const TimedExit& timed : exits) {
    if (has_failed(timed.exit, mpi_started)) failed.push_back(&timed);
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
  if (exit.signal() != 0) return "was killed by " + describe_signal(exit.signal());
  const int code = exit.exit_code();
  switch (exit.phase()) {
    case wire::ABORTED:
      if (exit.last_lines().find("Fatal error in") != std::string::npos) {
        return fmt::format("was aborted by an MPI error (code {})", failure_code(exit));
      }
      return fmt::format("called MPI_Abort with code {}", code);
    case wire::INITIALIZED:
      return fmt::format("exited with code {} without calling MPI_Finalize", code);
    case wire::BEFORE_INIT:
      if (code == 0) return "exited with code 0 without calling MPI_Init, which other ranks did";
      [[fallthrough]];
    default:
      return fmt::format("exited with code {}", code);
  }
}

}  // namespace beo
