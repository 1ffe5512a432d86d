// `beo-pmix PID` is the PMIx server for one job's ranks on one node, of which the process PID is
// the first. Its step starts it, talks to it over its stdin, and kills it when the ranks are gone.

#include <unistd.h>
#include <csignal>
#include <cstdio>
#include <optional>

#include "daemon/pmix/upcalls.h"
#include "lib/base/error.h"
#include "lib/base/text.h"
#include "lib/wire/frame.h"

namespace beo::pmix {
namespace {

std::optional<wire::ToPmix> next_order(wire::FrameReader& reader) {
  while (!reader.has_frame()) {
    const std::span<char> room = reader.room();
    const ssize_t count = read(STDIN_FILENO, room.data(), room.size());
    if (count <= 0) return std::nullopt;
    reader.filled(count);
  }
  return wire::parse<wire::ToPmix>(*reader.next());
}

// It never returns, since the library's threads may be using the server.
[[noreturn]] void serve(pid_t client) {
  wire::FrameReader reader;
  static const Library library(client);
  static auto* const server =
      new Server(library, next_order(reader).value_or(wire::ToPmix()).setup(), STDIN_FILENO);
  if (server->setup().nodes().empty()) throw Error("its step has gone");
  server->start(upcalls_to(*server));
  while (const auto order = next_order(reader)) server->obey(*order);
  _exit(0);
}

}  // namespace
}  // namespace beo::pmix

int main(int argc, char** argv) try {
  // A rank that saves its work on SIGTERM still needs the server for MPI_Finalize.
  signal(SIGTERM, SIG_IGN);
  signal(SIGPIPE, SIG_IGN);
  const auto client = argc == 2 ? beo::parse_integer(argv[1]) : std::nullopt;
  if (!client) throw beo::usage_error("this program is started by beoctl, not by hand");
  beo::pmix::serve(static_cast<pid_t>(*client));
} catch (const beo::Error& error) {
  fprintf(stderr, "%s\n", error.what());
  _exit(error.code());
}
