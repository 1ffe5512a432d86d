// What libpmix cannot answer from within one node, it passes up to its host. These turn each such
// call into a request to the step, and the answer back into the library's terms.
#pragma once

#include "daemon/pmix/server.h"

namespace beo::pmix {

// There can be only one server in a process.
[[nodiscard]] pmix_server_module_t& upcalls_to(Server& server);

}  // namespace beo::pmix
