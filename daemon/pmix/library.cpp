#include "daemon/pmix/library.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include "lib/base/error.h"
#include "lib/base/files.h"
#include "lib/base/text.h"

namespace beo::pmix {
namespace {

// Open MPI 4 may have a copy built in, whose functions have other names. A container's paths
// may not exist here. Then the system's serves.
void* open_library(pid_t client) {
  const std::string maps = try_read_file(fmt::format("/proc/{}/maps", client)).value_or("");
  std::string path = "libpmix.so.2";
  for (const auto line : split(maps, '\n')) {
    const std::string mapped(line.substr(std::min(line.find('/'), line.size())));
    if (name_of(mapped).starts_with("libpmix.so.") && file_exists(mapped)) path = mapped;
  }
  void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
  if (library == nullptr) throw Error(dlerror(), "", exit_code::not_found);
  return library;
}

template <typename Function>
void find_symbol(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  if (function == nullptr) throw Error(dlerror(), "", exit_code::not_found);
}

}  // namespace

Library::Library(pid_t client) {
  void* const library = open_library(client);
  find_symbol(library, "PMIx_server_init", server_init);
  find_symbol(library, "PMIx_server_register_nspace", register_nspace);
  find_symbol(library, "PMIx_server_register_client", register_client);
  find_symbol(library, "PMIx_server_dmodex_request", dmodex_request);
  find_symbol(library, "PMIx_Error_string", error_string);
}

}  // namespace beo::pmix
