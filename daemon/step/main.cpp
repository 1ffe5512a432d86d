// A step runs one job's processes on one node. It is two subreapers, a keeper and a worker, and
// either cleans up if the other is killed: an agent that has restarted is no ancestor of theirs and
// could not. `beo-step sweep FOLDER` ends what is left if both are killed.
//
// The keeper is also a fork server, since a fork is quicker than an exec. It forks a fresh worker
// ahead of each request, and that takes the request from descriptor 3.
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <string_view>

#include "daemon/step/node_facts.h"
#include "daemon/step/process/descendants.h"
#include "daemon/step/process/sudo.h"
#include "daemon/step/worker.h"
#include "lib/base/error.h"
#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/base/os/unix_socket.h"
#include "lib/state/kit.h"
#include "lib/wire/frame.h"
#include "lib/wire/step_facts.h"

namespace beo::step {
namespace {

bool has_hung_up(const Fd& agent) {
  pollfd state{agent.get(), POLLIN, 0};
  int unread = 0;
  return poll(&state, 1, 0) > 0 && ioctl(agent.get(), FIONREAD, &unread) == 0 && unread == 0;
}

// In place of a worker that could not be forked.
void refuse_request(const Fd& agent) {
  wire::FromStep news;
  news.mutable_gone()->set_cause("cannot start a process: " + errno_text(errno));
  news.mutable_gone()->set_fix("end some processes on {host}, or raise `ulimit -u` there");
  std::string frame;
  wire::append_frame(frame, news);
  shutdown(agent.get(), SHUT_RD);
  const Packet request = receive_packet(agent.get());
  if (request.passed.size() != 2) return;
  unlink(wire::step_socket(request.data).c_str());
  std::ignore = write_all(request.passed[1].get(), frame);
}

// A request is the step's folder, with its listening socket and its connection to the agent.
[[noreturn]] void become_worker(Fd agent, Fd keeper, Title title) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  title.set("spare");
  std::array<pollfd, 2> awaited{{{agent.get(), POLLIN, 0}, {keeper.get(), POLLIN, 0}}};
  while (poll(awaited.data(), awaited.size(), -1) < 0) continue;
  if (awaited[1].revents != 0) _exit(0);  // without a keeper it is of no use
  Packet request = receive_packet(agent.get());
  if (request.passed.size() != 2) _exit(0);
  agent.reset();
  std::ignore = send_packet(keeper.get(), request.data, {});
  run_worker({request.data, std::move(request.passed[0]), std::move(request.passed[1]),
              std::move(keeper), title});
}

void keep(Title title) {
  Fd agent(3);
  prepare_daemon();
  title.set("keeper");
  const Fd kit = hold_programs(own_folder());  // each worker inherits the hold
  while (!has_hung_up(agent)) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    auto [to_worker, to_keeper] = socket_pair("cannot start a step", SOCK_SEQPACKET);
    const pid_t worker = _Fork();
    if (worker < 0) return refuse_request(agent);
    if (worker == 0) {
      to_worker.reset();
      become_worker(std::move(agent), std::move(to_keeper), title);
    }
    to_keeper.reset();
    if (wait_for(worker) != 0) {
      agent.reset();
      kill_descendants();
      const std::string folder = receive_packet(to_worker.get()).data;
      return folder.empty() ? void() : remove_shared_memory(folder);
    }
    // What an exec has left running is to stay, so a keeper that is not its parent takes over.
    if (waitpid(-1, nullptr, WNOHANG) >= 0 && _Fork() != 0) return;
  }
}

}  // namespace
}  // namespace beo::step

int main(int argc, char** argv) try {
  if (argc > 3 && std::string_view(argv[1]) == "guard")
    return beo::step::guard_main(argv[2], argv + 3);
  if (const auto socket = beo::variable(beo::step::askpass_variable))
    return beo::step::askpass_main(*socket);
  const std::string_view mode = argc == 3 ? argv[1] : "";
  if (mode == "keep") {
    beo::step::keep(beo::step::Title(argv[1], argv[2]));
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
