// Stands in where Hydra expects to start something: for rsh on the head, and for each rank on the
// nodes. It hands what Hydra gave it to the job's step, which does the real work, and lives until
// the step lets go, so that Hydra sees what it expects.
#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <string>

#include <csignal>
#include "lib/base/unix_socket.h"
#include "lib/mpi/hydra.h"

namespace {

std::string packed(char** words) {
  std::string bytes;
  for (; *words != nullptr; ++words) bytes.append(*words).push_back('\0');
  return bytes;
}

// Returns when the step hangs up, or when `also` ends. A word from the step says that the rank
// failed.
int hand_over(const char* socket_path, const std::string& words, beo::Fd pmi, int also) {
  beo::Fd self(static_cast<int>(syscall(SYS_pidfd_open, getpid(), 0)));
  if (!self) self.reset(open("/dev/null", O_RDONLY));  // an old kernel: it reads as having exited
  std::vector<int> passed{self.get(), STDOUT_FILENO};
  if (pmi) passed.push_back(pmi.get());
  const beo::Fd step = beo::connect_unix(socket_path, SOCK_SEQPACKET);
  if (!step || !beo::send_packet(step.get(), words, passed)) {
    perror("beo-stub: cannot reach the job's step");
    return EXIT_FAILURE;
  }
  pmi.reset();
  std::array<pollfd, 2> ends{{{step.get(), POLLIN, 0}, {also, POLLIN, 0}}};
  while (poll(ends.data(), ends.size(), -1) < 0 && errno == EINTR) continue;
  char word = 0;
  if (recv(step.get(), &word, 1, MSG_DONTWAIT) > 0) raise(SIGKILL);
  return EXIT_SUCCESS;
}

}  // namespace

int main(int /*argc*/, char** argv) {
  // Hydra leaks its own sockets to both. Held here, they would hide its death from the other end.
  if (const char* const socket = getenv(beo::hydra::rank_socket_variable)) {
    const char* const pmi = getenv("PMI_FD");
    constexpr int kept = 3;
    if (pmi == nullptr || dup2(atoi(pmi), kept) != kept) return EXIT_FAILURE;
    beo::close_from(kept + 1);
    return hand_over(socket, packed(environ), beo::Fd(kept), -1);
  }
  if (const char* const socket = getenv(beo::hydra::launcher_socket_variable)) {
    beo::close_from(3);
    return hand_over(socket, packed(argv + 1), {}, STDIN_FILENO);  // ends when mpirun does
  }
  fputs("beo-stub is started by beoctl, not by hand\n", stderr);
  return 2;
}
