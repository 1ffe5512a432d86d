#include "daemon/preload/barrier.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <cstring>

namespace beo {
namespace {

// A rank may wait here for hours. The barrier's end wakes it at once; only what it still has to
// send to a peer can be this late.
constexpr int longest_nap_ms = 20;

bool is_temporary(int error) { return error == EINTR || error == EAGAIN; }

bool send_all(int socket, const char* text) {
  while (*text != '\0') {
    const ssize_t count = send(socket, text, strlen(text), MSG_NOSIGNAL);
    if (count < 0 && !is_temporary(errno)) return false;
    if (count > 0) text += count;
  }
  return true;
}

// The answer is one line, and nothing beyond it may be taken from MPICH.
bool read_to_end_of_line(int socket) {
  for (char byte = 0; byte != '\n';) {
    const ssize_t count = recv(socket, &byte, 1, MSG_DONTWAIT);
    if (count <= 0) return count == 0 || !is_temporary(errno);
  }
  return true;
}

}  // namespace

int launcher_socket() {
  const char* const text = getenv("PMI_FD");
  if (text == nullptr || *text == '\0') return -1;
  char* end = nullptr;
  const long fd = strtol(text, &end, 10);
  if (*end != '\0' || fd < 0 || fd > INT_MAX) return -1;
  struct stat file{};
  return fstat(fd, &file) == 0 && S_ISSOCK(file.st_mode) ? static_cast<int>(fd) : -1;
}

void barrier_with_progress(int launcher, bool (*make_progress)()) {
  if (!send_all(launcher, "cmd=barrier_in\n")) return;
  pollfd answer{launcher, POLLIN, 0};
  int nap_ms = 0;
  do {
    nap_ms = make_progress() ? 0 : std::min(nap_ms + 1, longest_nap_ms);
  } while (poll(&answer, 1, nap_ms) <= 0 || !read_to_end_of_line(launcher));
}

}  // namespace beo
