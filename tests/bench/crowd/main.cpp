// `crowd COUNT`, typed on a head, adds so many simulated nodes to its cluster, sim1 and on. It
// prints a line when they are up, and ends with its stdin.
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <list>
#include <thread>

#include "lib/base/os/process.h"
#include "lib/client/head.h"
#include "lib/topology/topology.h"
#include "tests/bench/crowd/simulated_agent.h"

namespace beo::bench {
namespace {

wire::Reply ask(const wire::Request& request) {
  return client::Head().connect(client::Head::Settings::ignored).call(request);
}

void admit_and_wait(const wire::NodeRecords& records) try {
  wire::Request request;
  *request.mutable_admit()->mutable_admitted() = records.nodes();
  ask(request);
  std::ignore = write_all(STDOUT_FILENO, "ready\n");
  std::ignore = read_all(STDIN_FILENO, "stdin", 1 << 20);
  _exit(0);
} catch (const Error& error) {
  fprintf(stderr, "crowd: %s\n", error.what());
  _exit(1);
}

void run(int count) {
  signal(SIGPIPE, SIG_IGN);
  raise_to_hard_limit(RLIMIT_NOFILE);
  keep_heap_warm();
  wire::Request request;
  for (int number = 1; number <= count; ++number)
    request.mutable_invite()->add_nodes()->set_name("sim" + std::to_string(number));
  const wire::Invitations invitations = ask(request).invitations();

  const wire::Topology topology =
      topology_from_synthetic("pack:2 numa:1 l3:1 l2:8 l1:1 core:1 pu:2");
  net::Loop loop;
  std::list<SimulatedAgent> agents;
  for (const auto& enrolment : invitations.enrolments())
    agents.emplace_back(loop, enrolment, topology);
  std::thread(admit_and_wait, request.invite()).detach();
  loop.run();
}

}  // namespace
}  // namespace beo::bench

int main(int argc, char** argv) try {
  if (argc != 2 || atoi(argv[1]) < 1) throw beo::usage_error("usage: crowd COUNT");
  beo::bench::run(atoi(argv[1]));
  return 0;
} catch (const std::exception& error) {
  fprintf(stderr, "crowd: %s\n", error.what());
  return 1;
}
