// `beo-step run FOLDER` runs one job's processes on one node, with its listening socket as
// descriptor 3. It is two subreapers, a keeper and a worker, and either cleans up if the other is
// killed: an agent that has restarted is no ancestor of theirs and could not.
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <string_view>

#include "daemon/step/descendants.h"
#include "daemon/step/shared_memory.h"
#include "daemon/step/sudo_helpers.h"
#include "daemon/step/worker.h"
#include "lib/base/error.h"
#include "lib/base/process.h"

namespace beo::step {
namespace {

void run(const std::string& folder) {
  Fd listener(3);
  fcntl(listener.get(), F_SETFD, FD_CLOEXEC);
  prepare_daemon();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  Pipe lifeline = make_pipe();
  const pid_t worker = fork();
  if (worker < 0) throw_errno("cannot fork");
  if (worker == 0) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    lifeline.write.reset();
    return run_worker(folder, std::move(listener), std::move(lifeline.read));
  }
  listener.reset();
  if (wait_for(worker) == 0) return;
  kill_descendants();
  remove_shared_memory(folder);
}

}  // namespace
}  // namespace beo::step

int main(int argc, char** argv) try {
  if (argc > 3 && std::string_view(argv[1]) == "guard")
    return beo::step::guard_main(argv[2], argv + 3);
  if (const auto socket = beo::variable(beo::step::askpass_variable))
    return beo::step::askpass_main(*socket);
  const std::string_view mode = argc == 3 ? argv[1] : "";
  if (mode == "run") {
    beo::step::run(argv[2]);
  } else if (mode == "sweep") {
    beo::step::kill_marked(argv[2]);
    beo::step::remove_shared_memory(argv[2]);
  } else {
    throw beo::usage_error("this program is started by beoctl, not by hand");
  }
  return 0;
} catch (const std::exception& error) {
  fprintf(stderr, "beo-step: %s\n", error.what());
  return beo::exit_code::failure;
}
