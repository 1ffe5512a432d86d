#include "daemon/controller/jobs/notify.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/log.h"
#include "lib/base/os/environment.h"
#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/base/text.h"
#include "lib/hosts/hostlist.h"
#include "lib/mpi/rank_environment.h"
#include "lib/wire/job_facts.h"

namespace beo::controller {
namespace {

constexpr off_t largest_notify_log = 1 << 20;

// The shell, not the controller, enters a directory that may hang.
constexpr const char* notify_script =
    R"sh([ -z "$4" ] || /bin/rm -- "$4" 2>/dev/null || exit; )sh"
    R"sh(umask "$3"; timeout -k 5 600 sh -c 'cd "$1" || cd /; eval "$0"' "$1" "$2" ||)sh"
    R"sh( echo "the --notify command of job $BEO_JOB_ID exited with $?")sh";

std::string octal(uint32_t mask) {
  return std::to_string(mask >> 6 & 7) + std::to_string(mask >> 3 & 7) + std::to_string(mask & 7);
}

}  // namespace

Notifier::Notifier(ControllerFolder folder, const Store& store)
    : folder_(std::move(folder)), store_(store) {
  mkdir(folder_.notifications().c_str(), 0700);
}

std::string Notifier::token_of(uint64_t job) const {
  return folder_.notifications() + "/" + std::to_string(job);
}

void Notifier::expect(uint64_t job) const { touch(token_of(job)); }

// A full disk may have refused the token.
void Notifier::start(const wire::Job& job, const wire::JobSpec& spec) {
  run(job, spec, file_exists(token_of(job.id())) ? token_of(job.id()) : "");
}

void Notifier::tick() {
  if (!std::exchange(may_be_behind_, false)) return;
  for (const std::string& name : list_folder(folder_.notifications())) {
    const auto job = store_.job(parse_integer(name).value_or(0));
    if (!job) unlink((folder_.notifications() + "/" + name).c_str());
    if (job && wire::has_ended(*job)) run(*job, store_.spec(job->id()), token_of(job->id()));
  }
}

void Notifier::run(const wire::Job& job, const wire::JobSpec& spec, const std::string& token) try {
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
  const Fd out(open((folder_.path() + "/notify.log").c_str(),
                    O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (lseek(out.get(), 0, SEEK_END) > largest_notify_log) std::ignore = ftruncate(out.get(), 0);
  spawn_daemon({"/bin/sh",
                {"sh", "-c", notify_script, "sh", spec.notify(), job.directory(),
                 octal(spec.command().umask()), token},
                facts.entries(),
                {-1, out.get(), out.get()}});
} catch (const Error& error) {
  log("job {}: --notify: {}", job.id(), error.what());
  may_be_behind_ = true;
}

}  // namespace beo::controller
