#include "daemon/preload/step_contact.h"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>
#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <cstring>

#include "lib/pmi/notes.h"

namespace beo {

bool has_step() { return getenv(pmi::note_socket_variable) != nullptr; }

void tell_step(const char* note) {
  const char* const name = getenv(pmi::note_socket_variable);
  sockaddr_un address{.sun_family = AF_UNIX};
  if (name == nullptr || strlen(name) >= sizeof address.sun_path) return;
  memcpy(address.sun_path + 1, name, strlen(name));
  const int error = errno;
  const int step = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  // Past our own connect().
  if (syscall(SYS_connect, step, &address, offsetof(sockaddr_un, sun_path) + 1 + strlen(name)) ==
          0 &&
      send(step, note, strlen(note), MSG_NOSIGNAL) > 0) {
    for (char nothing = 0; recv(step, &nothing, 1, 0) < 0 && errno == EINTR;) continue;
  }
  close(step);
  errno = error;
}

}  // namespace beo
