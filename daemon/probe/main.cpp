// Answers one conversation's questions about this node, on the socket that is its stdin. Unlike
// the agent, it may hang on the share.
#include <poll.h>
#include <unistd.h>

#include <cstdio>
#include <string_view>
#include <thread>

#include "daemon/probe/conversation.h"
#include "daemon/probe/nvml.h"
#include "lib/base/error.h"
#include "lib/base/process.h"
#include "lib/copy/receiver.h"

namespace {

// Leaves time to clean up. An exit also ends a wait for an NFS server.
void exit_when_closed() {
  pollfd socket{STDIN_FILENO, POLLRDHUP, 0};
  while (poll(&socket, 1, -1) <= 0) continue;
  std::this_thread::sleep_for(std::chrono::seconds(1));
  if (beo::has_copy_under_way()) std::this_thread::sleep_for(std::chrono::minutes(1));
  _exit(0);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 2 && std::string_view(argv[1]) == "driver") {
    beo::probe::print_driver_facts();
    _exit(0);
  }
  if (isatty(STDIN_FILENO) == 1)
    throw beo::usage_error("this program is started by beoctl, not by hand");
  beo::prepare_daemon();
  std::thread(exit_when_closed).detach();
  beo::probe::converse(STDIN_FILENO);
  _exit(0);  // without waiting for a check that hangs
} catch (const std::exception& error) {
  fprintf(stderr, "beo-probe: %s\n", error.what());
  return beo::exit_code::failure;
}
