// Two calls on the sockets by which an MPI library reaches its step.

#include <netinet/in.h>
#include <sys/socket.h>
#include <cstdlib>
#include <cstring>

#include "daemon/preload/barrier.h"
#include "daemon/preload/libc_function.h"
#include "daemon/preload/step_contact.h"
#include "lib/pmi/notes.h"

namespace beo {
namespace {

LibcFunction<int(int, const sockaddr*, socklen_t)> real_connect("connect");
LibcFunction<int(int, int)> real_shutdown("shutdown");

[[gnu::constructor]] void find_functions_for_sockets() {
  real_connect.get();
  real_shutdown.get();
}

bool is_pmix_port(const sockaddr* address, socklen_t size) {
  if (address == nullptr || size < sizeof(sockaddr_in) || address->sa_family != AF_INET)
    return false;
  const auto* const to = reinterpret_cast<const sockaddr_in*>(address);
  if (to->sin_addr.s_addr != htonl(INADDR_LOOPBACK)) return false;
  const char* const uri = getenv("PMIX_SERVER_URI41");
  const char* const colon = uri == nullptr ? nullptr : strrchr(uri, ':');
  return colon != nullptr && atoi(colon + 1) == ntohs(to->sin_port);
}

}  // namespace
}  // namespace beo

// The step does not listen for PMIx until a rank turns out to need it.
extern "C" [[gnu::visibility("default")]] int connect(int socket, const sockaddr* address,
                                                      socklen_t size) {
  if (beo::is_pmix_port(address, size)) beo::tell_step(beo::pmi::note::listen);
  return beo::real_connect.get()(socket, address, size);
}

// MPICH before 4.1 shuts the PMI socket down in MPI_Finalize, for the rank's next program too.
extern "C" [[gnu::visibility("default")]] int shutdown(int socket, int how) noexcept {
  if (beo::has_step() && socket >= 0 && socket == beo::launcher_socket()) return 0;
  return beo::real_shutdown.get()(socket, how);
}
