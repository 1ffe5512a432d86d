// libpmix, loaded at run time. The server takes the very copy that the rank has loaded, where it
// can: that one is there on every node that can run the program, and is as new as its clients.
//
// Only functions that PMIx has had since version 3 are used, and none of its macros, which call
// other functions from one release to the next.
#pragma once

#include <pmix.h>
#include <pmix_server.h>
#include <sys/types.h>

namespace beo::pmix {

struct Library {
  // Throws if there is none.
  explicit Library(pid_t client);

  decltype(&PMIx_server_init) server_init;
  decltype(&PMIx_server_register_nspace) register_nspace;
  decltype(&PMIx_server_register_client) register_client;
  decltype(&PMIx_server_dmodex_request) dmodex_request;
  decltype(&PMIx_Error_string) error_string;
};

}  // namespace beo::pmix
