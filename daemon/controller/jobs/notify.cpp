#include "daemon/controller/jobs/notify.h"

#include <fcntl.h>
#include <unistd.h>

#include "lib/base/os/environment.h"
#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/hosts/hostlist.h"
#include "lib/mpi/rank_environment.h"
#include "lib/wire/job_facts.h"

namespace beo::controller {
namespace {

constexpr off_t largest_notify_log = 1 << 20;

// The shell, not the controller, enters a directory that may hang.
constexpr const char* notify_script =
    R"sh(umask "$3"; timeout -k 5 600 sh -c 'cd "$1" || cd /; eval "$0"' "$1" "$2" ||)sh"
    R"sh( echo "the --notify command of job $BEO_JOB_ID exited with $?")sh";

std::string octal(uint32_t mask) {
  return std::to_string(mask >> 6 & 7) + std::to_string(mask >> 3 & 7) + std::to_string(mask & 7);
}

}  // namespace

void start_notify(const wire::Job& job, const wire::JobSpec& spec, const std::string& log_path) {
  Environment facts(spec.command().environment());
  facts.set("BEO_JOB_ID", std::to_string(job.id()));
  facts.set("BEO_JOB_NAME", job.name());
  facts.set("BEO_JOB_STATE", wire::state_word(job.state()));
  facts.set("BEO_EXIT_CODE", std::to_string(job.outcome().exit_code()));
  facts.set("BEO_REASON", job.outcome().reason());
  facts.set("BEO_ATTEMPT", std::to_string(job.attempt()));
  facts.set("BEO_NODES", fold_hosts(wire::node_names(job)));
  facts.set("BEO_RUN_SECONDS",
            std::to_string(job.started_ms() == 0 ? 0 : (job.ended_ms() - job.started_ms()) / 1000));
  facts.set("PATH", facts.get("PATH").value_or("/usr/local/bin") + ":/usr/bin:/bin");
  facts.set(
      added_variable,
      "BEO_ADDED:BEO_JOB_NAME:BEO_JOB_STATE:BEO_EXIT_CODE:BEO_REASON:BEO_NODES:BEO_RUN_SECONDS");
  const Fd log = open_file(log_path, O_WRONLY | O_CREAT | O_APPEND);
  if (lseek(log.get(), 0, SEEK_END) > largest_notify_log) std::ignore = ftruncate(log.get(), 0);
  spawn_daemon({"/bin/sh",
                {"sh", "-c", notify_script, "sh", spec.notify(), job.directory(),
                 octal(spec.command().umask())},
                facts.entries(),
                {-1, log.get(), log.get()}});
}

}  // namespace beo::controller
