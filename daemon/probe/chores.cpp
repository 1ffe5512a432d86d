#include "daemon/probe/chores.h"

#include <glob.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/copy/receiver.h"
#include "lib/install/boot_units.h"
#include "lib/install/enrol_report.h"

namespace beo::probe {
namespace {

constexpr size_t most_script_output = 1 << 20;

Fd memory_file() {
  Fd file(memfd_create("script", MFD_CLOEXEC));
  if (!file) throw_errno("cannot hold a script");
  return file;
}

std::string contents_of(const Fd& file) {
  lseek(file.get(), 0, SEEK_SET);
  return read_all(file.get(), "a script's output", most_script_output);
}

std::vector<std::string> matches_of(const wire::Offer& offer) {
  std::vector<std::string> paths;
  for (const std::string& pattern : offer.paths()) {
    glob_t found{};
    if (file_exists(pattern) || glob(pattern.c_str(), 0, nullptr, &found) != 0) {
      paths.push_back(pattern);
    } else {
      paths.insert(paths.end(), found.gl_pathv, found.gl_pathv + found.gl_pathc);
    }
    globfree(&found);
  }
  return paths;
}

}  // namespace

bool Chores::answer(const wire::ToProbe& question, wire::FromProbe& answer) {
  answer.set_done(true);
  if (question.has_locate()) {
    *answer.mutable_location() = locate(question.locate(), MountTable::of_this_machine());
  } else if (question.has_receive()) {
    umask(022);
    receiver_.emplace(question.receive());
  } else if (question.has_part()) {
    // After a failure, the parts that were on their way each reach a new probe.
    if (!receiver_) throw Error("the copy was broken off");
    receiver_->take(question.part());
  } else if (question.has_offer()) {
    *answer.mutable_part() = sender_.emplace(matches_of(question.offer()), true).next_part();
  } else if (question.has_next_part()) {
    if (!sender_) throw Error("the copy was broken off");
    *answer.mutable_part() = sender_->next_part();
  } else if (question.has_script()) {
    take_script(question.script(), answer);
  } else if (question.has_boot_unit()) {
    const wire::BootUnit& unit = question.boot_unit();
    unit.text().empty() ? remove_unit(unit.name()) : install_unit(unit.name(), unit.text());
  } else {
    return false;
  }
  return true;
}

// The script may replace the agent, and so end this probe. It needs nothing of either to go on.
void Chores::take_script(const wire::Script& piece, wire::FromProbe& answer) {
  if (!script_) script_ = memory_file();
  if (!write_all(script_.get(), piece.input())) throw_errno("cannot hold a script");
  if (!piece.last()) return;
  const Fd input = std::move(script_);
  lseek(input.get(), 0, SEEK_SET);
  const Fd out = memory_file();
  const Fd err = memory_file();
  const int status = wait_for(spawn({"/bin/sh",
                                     {"sh", "-c", script_runner},
                                     own_variables({"HWLOC_"}),
                                     {input.get(), out.get(), err.get()}}));
  wire::ScriptResult& result = *answer.mutable_script_result();
  result.set_out(contents_of(out));
  result.set_err(contents_of(err));
  result.set_status(WIFEXITED(status) ? WEXITSTATUS(status) : -1);
}

}  // namespace beo::probe
