#include "daemon/step/pmi/note_socket.h"

#include <sys/un.h>

#include "lib/base/error.h"
#include "lib/base/random.h"
#include "lib/base/unix_socket.h"

namespace beo::step {

// Its name is abstract, so that a rank reaches it in two calls, from a signal handler too.
NoteSocket::NoteSocket(OnNote on_note)
    : on_note_(std::move(on_note)),
      name_("beo-" + random_hex()),
      listener_(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  name_.copy(address.sun_path + 1, name_.size());
  const socklen_t size = offsetof(sockaddr_un, sun_path) + 1 + name_.size();
  if (bind(listener_.get(), reinterpret_cast<const sockaddr*>(&address), size) != 0 ||
      listen(listener_.get(), SOMAXCONN) != 0)
    throw_errno("cannot create a socket on {host}");
}

void NoteSocket::arm(Poller& poller) {
  connections_.remove_if([](const Fd& connection) { return !connection; });
  for (Fd& connection : connections_) {
    poller.on(connection.get(), POLLIN, [this, &connection] {
      const Fd ending = std::move(connection);
      on_note_(peer_process(ending.get()), receive_packet(ending.get()).data);
    });
  }
  poller.on(listener_.get(), POLLIN, [this] {
    if (Fd connection = accept_owner(listener_.get()))
      connections_.push_back(std::move(connection));
  });
}

}  // namespace beo::step
