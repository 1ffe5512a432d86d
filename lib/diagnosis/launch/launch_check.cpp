#include "lib/diagnosis/launch/launch_check.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <set>
#include <thread>

#include "lib/base/clock.h"
#include "lib/diagnosis/launch/file_view.h"
#include "lib/diagnosis/launch/libraries.h"
#include "lib/mpi/launcher.h"
#include "lib/mpi/open_mpi.h"
#include "lib/share/fresh.h"
#include "lib/share/token.h"
#include "lib/share/troubles.h"
#include "lib/wire/job_facts.h"

namespace beo {
namespace {

// For caches that a refresh does not move at once.
constexpr Millis time_to_catch_up{2000};

bool is_as_at_head(const wire::FileView& share) {
  struct stat root{};
  return stat((share.path() + "/.").c_str(), &root) == 0 && root.st_ino == share.inode();
}

// A fault of the whole share explains any other, so it is the one to name.
std::optional<Error> share_trouble(const wire::Expectation& expectation, bool look_closely) {
  for (const wire::FileView& share : expectation.shares()) {
    if (!look_closely && is_as_at_head(share)) continue;
    const auto trouble =
        trouble_at_a_look(share.path(), look_at_share(share.path()), share.inode());
    if (trouble) return trouble->error;
  }
  return std::nullopt;
}

class Comparison {
 public:
  explicit Comparison(const wire::Expectation& expectation) : expectation_(expectation) {}

  void check(const wire::FileView& file) {
    if (difference_) return;
    refresher_.refresh(file.path());
    difference_ = compare_file(file, expectation_.seen_ns());
    for (Millis pause{0}; difference_ && is_worth_waiting(); pause = pause * 2 + Millis(10)) {
      std::this_thread::sleep_for(pause);
      Refresher::insist(file.path());
      difference_ = compare_file(file, expectation_.seen_ns());
    }
  }

  void forget(const std::string& path) { refresher_.refresh_times(path); }

  [[nodiscard]] const std::optional<Error>& difference() const { return difference_; }

 private:
  bool is_worth_waiting() {
    if (!deadline_) {
      const bool has_cache = std::ranges::any_of(expectation_.shares(), [](const auto& share) {
        return look_at_share(share.path()).remote();
      });
      deadline_ = Clock::now() + (has_cache ? time_to_catch_up : Millis(0));
    }
    return Clock::now() < *deadline_;
  }

  const wire::Expectation& expectation_;
  Refresher refresher_;
  std::optional<Error> difference_;
  std::optional<Time> deadline_;
};

std::optional<Error> enter(const std::string& directory, bool is_on_a_share) {
  if (chdir(directory.c_str()) == 0) return std::nullopt;
  const std::string what =
      errno == ENOENT ? "does not exist" : fmt::format("cannot be entered ({})", errno_text(errno));
  return Error(fmt::format("the directory {} {} on {{host}}", directory, what),
               is_on_a_share
                   ? "the head has it, so see why with: beoctl mirror check"
                   : "work in a folder that all nodes share, such as /mirror, or name one with -D",
               exit_code::refused);
}

std::optional<Error> program_trouble(const wire::StepSpec& step, const wire::Command& command,
                                     const wire::Expectation& expectation) {
  const Program program = find_program(command);
  if (program.trouble) return program.trouble;
  const Libraries libraries = find_libraries(program, command);
  const std::string& file = program.files.back();
  if (wire::runs_mpirun(step.job())) {
    if (auto trouble = launcher_trouble(file, libraries, open_mpi::is_launcher(step.job().mpi())))
      return trouble;
  }
  return library_trouble(file, libraries,
                         {expectation.libraries().begin(), expectation.libraries().end()});
}

// The ranks of a real mpirun are not the step's own.
const wire::NodePlace& ranks_to_check(const wire::StepSpec& step) {
  return wire::runs_mpirun(step.job()) ? launcher::place_here(step) : step.place();
}

std::optional<Error> first_trouble(const wire::StepSpec& step,
                                   const wire::Expectation& expectation) {
  const std::string& directory = step.job().command().directory();
  const auto& files = expectation.files();
  const bool is_on_a_share = !files.empty() && files[0].path() == directory;
  Comparison comparison(expectation);
  if (is_on_a_share) comparison.check(files[0]);
  if (auto trouble = enter(directory, is_on_a_share)) return trouble;
  for (int i = is_on_a_share ? 1 : 0; i < files.size(); ++i) comparison.check(files[i]);
  for (const std::string& path : expectation.changed()) comparison.forget(path);
  std::set<std::string> programs;
  for (const wire::RankPlace& rank : ranks_to_check(step).ranks()) {
    const wire::Command command = wire::command_of(step.job(), rank.rank());
    if (!programs.insert(command.argv(0)).second) continue;
    if (auto trouble = program_trouble(step, command, expectation)) return trouble;
  }
  return comparison.difference();
}

}  // namespace

std::optional<Error> check_launch(const wire::StepSpec& step,
                                  const wire::Expectation& expectation) {
  if (auto trouble = share_trouble(expectation, false)) return trouble;
  auto trouble = first_trouble(step, expectation);
  if (!trouble) return std::nullopt;
  return share_trouble(expectation, true).value_or(*trouble);
}

}  // namespace beo
