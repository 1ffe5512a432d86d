// A step runs one job's processes on one node. It is two subreapers, a keeper and a worker, and
// either cleans up if the other is killed: an agent that has restarted is no ancestor of theirs and
// could not. `beo-step sweep FOLDER` ends what is left if both are killed.
//
// `beo-step serve FOLDER` is the agent's fork server, since a fork is quicker than an exec. It
// keeps one step forked ahead of need, which takes the agent's next request from descriptor 3.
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

// The next spare waits this long for a request, so that its start does not delay the last launch.
constexpr int spare_delay_ms = 100;

bool has_request(const Fd& requests) {
  int bytes = 0;
  return ioctl(requests.get(), FIONREAD, &bytes) == 0 && bytes > 0;
}

// In place of a step that could not be forked. With no request, the server just tries again.
void refuse_request(const Fd& requests) {
  wire::FromStep news;
  news.mutable_gone()->set_cause("cannot start a process: " + errno_text(errno));
  news.mutable_gone()->set_fix("end some processes on {host}, or raise `ulimit -u` there");
  std::string frame;
  wire::append_frame(frame, news);
  const Packet request = has_request(requests) ? receive_packet(requests.get()) : Packet();
  if (request.passed.size() != 2) return;
  unlink(wire::step_socket(request.data).c_str());
  std::ignore = write_all(request.passed[1].get(), frame);
}

// A request is the step's folder, with its listening socket and its connection to the agent.
// `is_spare` is closed once it has one.
[[noreturn]] void become_step(Fd requests, Fd is_spare, Title title) {
  setsid();
  signal(SIGCHLD, SIG_DFL);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  auto [to_worker, to_keeper] = socket_pair("cannot start a step", SOCK_SEQPACKET);
  const pid_t worker = _Fork();
  if (worker < 0) {
    refuse_request(requests);
    _exit(0);
  }
  if (worker == 0) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    to_worker.reset();
    title.set("spare");
    std::array<pollfd, 2> awaited{{{requests.get(), POLLIN, 0}, {to_keeper.get(), POLLIN, 0}}};
    while (poll(awaited.data(), awaited.size(), -1) < 0) continue;
    if (awaited[1].revents != 0) _exit(0);  // without a keeper it is of no use
    Packet request = receive_packet(requests.get());
    if (request.passed.size() != 2) _exit(0);
    requests.reset();
    is_spare.reset();
    std::ignore = send_packet(to_keeper.get(), request.data, {});
    run_worker({request.data, std::move(request.passed[0]), std::move(request.passed[1]),
                std::move(to_keeper), title});
  }
  for (Fd* const of_worker : {&requests, &is_spare, &to_keeper}) of_worker->reset();
  title.set("keeper");
  if (wait_for(worker) == 0) _exit(0);
  kill_descendants();
  if (const std::string folder = receive_packet(to_worker.get()).data; !folder.empty())
    remove_shared_memory(folder);
  _exit(0);
}

void serve(Title title) {
  Fd requests(3);
  prepare_daemon();
  signal(SIGCHLD, SIG_IGN);
  const Fd kit = hold_programs(own_folder());  // each step inherits the hold
  for (pollfd agent{requests.get(), POLLIN, 0};
       (agent.revents & POLLHUP) == 0 || has_request(requests);) {
    Pipe is_spare = make_pipe();
    const pid_t keeper = _Fork();
    if (keeper < 0) refuse_request(requests);
    if (keeper == 0) {
      is_spare.read.reset();
      become_step(std::move(requests), std::move(is_spare.write), title);
    }
    is_spare.write.reset();
    char none = 0;
    std::ignore = read(is_spare.read.get(), &none, 1);
    poll(&agent, 1, spare_delay_ms);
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
  if (mode == "serve") {
    beo::step::serve(beo::step::Title(argv[1], argv[2]));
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
