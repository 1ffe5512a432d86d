// A real mpirun runs this in place of rsh, once for each node. It hands its arguments to the job's
// step, which has that node start mpirun's proxy, and lives for as long as the proxy does.

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "lib/base/os/unix_socket.h"
#include "lib/mpi/launcher.h"

namespace {

constexpr int launch_failed = 255;  // as for ssh
constexpr int lingering_ms = 2000;

std::string packed(char** words) {
  std::string bytes;
  for (; *words != nullptr; ++words) bytes.append(*words).push_back('\0');
  return bytes;
}

// Hydra waits for ever for a proxy whose launch has failed.
void end_if_it_lingers(const beo::Fd& mpirun) {
  if (!mpirun || fork() != 0) return;
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) close(stream);
  pollfd end{mpirun.get(), POLLIN, 0};
  if (poll(&end, 1, lingering_ms) == 0)
    syscall(SYS_pidfd_send_signal, mpirun.get(), SIGKILL, nullptr, 0);
  _exit(EXIT_SUCCESS);
}

// Returns when the step hangs up, or mpirun has gone. Words from the step say what has failed.
int hand_over(const char* socket_path, const std::string& words) {
  const beo::Fd step = beo::connect_unix(socket_path, SOCK_SEQPACKET);
  if (!step || !beo::send_packet(step.get(), words, {})) {
    perror("beo-rsh: cannot reach the job's step");
    return EXIT_FAILURE;
  }
  const beo::Fd mpirun(static_cast<int>(syscall(SYS_pidfd_open, getppid(), 0)));
  std::array<pollfd, 2> ends{{{step.get(), POLLIN, 0}, {mpirun.get(), POLLIN, 0}}};
  while (poll(ends.data(), ends.size(), -1) < 0 && errno == EINTR) continue;
  std::array<char, 1024> last_words{};
  if (recv(step.get(), last_words.data(), last_words.size() - 1, MSG_DONTWAIT) <= 0)
    return EXIT_SUCCESS;
  fprintf(stderr, "beoctl: %s\n", last_words.data());
  end_if_it_lingers(mpirun);
  return launch_failed;
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const char* const socket = getenv(beo::launcher::socket_variable);
  if (socket == nullptr) {
    fputs("beo-rsh is started by beoctl, not by hand\n", stderr);
    return 2;
  }
  // Hydra leaks its own sockets to it. Held here, they would hide its death from its proxies.
  beo::close_from(3);
  return hand_over(socket, packed(argv + 1));
}
