// Stands in where mpirun expects to start something: for rsh on the head, and for each rank on the
// nodes. It hands what it was given to the job's step, which does the real work, and lives until
// the step lets go, so that the launcher sees what it expects.
#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "lib/base/files.h"
#include "lib/base/unix_socket.h"
#include "lib/mpi/hydra.h"

namespace {

constexpr int launch_failed = 255;  // as for ssh
constexpr int lingering_ms = 2000;

std::string packed(char** words) {
  std::string bytes;
  for (; *words != nullptr; ++words) bytes.append(*words).push_back('\0');
  return bytes;
}

// The rest is the job's own environment, which may not fit in a packet.
std::string variables_from_launcher() {
  const std::string of_proxy =
      '\0' + beo::try_read_file("/proc/" + std::to_string(getppid()) + "/environ").value_or("");
  std::string bytes;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string packed_entry = std::string(*entry) + '\0';
    if (of_proxy.find('\0' + packed_entry) == std::string::npos) bytes += packed_entry;
  }
  return bytes;
}

// Becomes readable when mpirun has gone. Hydra's end of stdin would tell too, but not Open MPI's.
beo::Fd end_of_parent() { return beo::Fd(static_cast<int>(syscall(SYS_pidfd_open, getppid(), 0))); }

// Hydra waits for ever for a proxy whose launch has failed.
void end_if_it_lingers(const beo::Fd& mpirun) {
  if (!mpirun || fork() != 0) return;
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) close(stream);
  pollfd end{mpirun.get(), POLLIN, 0};
  if (poll(&end, 1, lingering_ms) == 0)
    syscall(SYS_pidfd_send_signal, mpirun.get(), SIGKILL, nullptr, 0);
  _exit(EXIT_SUCCESS);
}

// Returns when the step hangs up. Words from it say that the rank, or the launch, has failed.
int hand_over(const char* socket_path, const std::string& words, beo::Fd pmi, bool is_rank) {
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
  const beo::Fd parent = end_of_parent();
  std::array<pollfd, 2> ends{{{step.get(), POLLIN, 0}, {is_rank ? -1 : parent.get(), POLLIN, 0}}};
  while (poll(ends.data(), ends.size(), -1) < 0 && errno == EINTR) continue;
  std::array<char, 1024> last_words{};
  if (recv(step.get(), last_words.data(), last_words.size() - 1, MSG_DONTWAIT) <= 0)
    return EXIT_SUCCESS;
  if (is_rank) raise(SIGKILL);
  fprintf(stderr, "beoctl: %s\n", last_words.data());
  end_if_it_lingers(parent);
  return launch_failed;
}

}  // namespace

int main(int /*argc*/, char** argv) {
  // Hydra leaks its own sockets to both. Held here, they would hide its death from the other end.
  if (const char* const socket = getenv(beo::hydra::rank_socket_variable)) {
    const char* const pmi = getenv("PMI_FD");
    constexpr int kept = 3;
    if (pmi != nullptr && dup2(atoi(pmi), kept) != kept) return EXIT_FAILURE;
    beo::close_from(pmi != nullptr ? kept + 1 : kept);
    return hand_over(socket, variables_from_launcher(), beo::Fd(pmi != nullptr ? kept : -1), true);
  }
  if (const char* const socket = getenv(beo::hydra::launcher_socket_variable)) {
    beo::close_from(3);
    return hand_over(socket, packed(argv + 1), {}, false);
  }
  fputs("beo-stub is started by beoctl, not by hand\n", stderr);
  return 2;
}
