// `beo-step serve FOLDER` runs one job's processes on one node. Descriptor 3 is its
// listening socket, and 4 its connection to the agent. It is two subreapers, a keeper and a worker,
// and either cleans up if the other is killed: an agent that has restarted is no ancestor of theirs
// and could not. `beo-step sweep FOLDER` ends what is left if both are killed.
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <string_view>

#include "daemon/step/node_facts.h"
#include "daemon/step/process/descendants.h"
#include "daemon/step/process/sudo.h"
#include "daemon/step/worker.h"
#include "lib/base/error.h"
#include "lib/base/os/files.h"
#include "lib/base/os/process.h"

namespace beo::step {
namespace {

// The folder is renamed when the step gets its job, and the agent may have removed it by now.
std::string present_name(const Fd& folder, const std::string& first_name) {
  std::error_code ignored;
  const std::string name = name_of(
      std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(folder.get()), ignored)
          .native());
  return parent_of(first_name) + "/" + name.substr(0, name.find(" (deleted)"));
}

void serve(const std::string& spare_folder, Title title) {
  Fd listener(3);
  Fd agent(4);
  for (const int fd : {listener.get(), agent.get()}) fcntl(fd, F_SETFD, FD_CLOEXEC);
  prepare_daemon();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  // The step starts in its folder, since the agent may rename that at any moment.
  Fd folder = open_file(".", O_PATH);
  if (chdir("/") != 0) throw_errno("cannot enter /");
  Pipe lifeline = make_pipe();
  const pid_t worker = _Fork();
  if (worker < 0) throw_errno("cannot fork");
  if (worker == 0) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    lifeline.write.reset();
    run_worker({parent_of(spare_folder), std::move(folder), std::move(listener),
                       std::move(agent), std::move(lifeline.read), title});
  }
  listener.reset();
  agent.reset();
  title.set("keeper");
  if (wait_for(worker) == 0) _exit(0);
  kill_descendants();
  remove_shared_memory(present_name(folder, spare_folder));
}

}  // namespace
}  // namespace beo::step

int main(int argc, char** argv) try {
  if (argc > 3 && std::string_view(argv[1]) == "guard")
    return beo::step::guard_main(argv[2], argv + 3);
  if (const auto socket = beo::variable(beo::step::askpass_variable))
    return beo::step::askpass_main(*socket);
  const std::string_view mode = argc == 3 ? argv[1] : "";
  if (mode == "serve") {
    const std::string folder = argv[2];
    beo::step::serve(folder, beo::step::Title(argv[1], argv[2]));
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
