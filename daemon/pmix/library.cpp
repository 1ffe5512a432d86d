#include "daemon/pmix/library.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include "lib/base/error.h"
#include "lib/base/files.h"
#include "lib/base/text.h"

namespace beo::pmix {
namespace {

// Open MPI 4 may have a copy built in, and some builds rename its functions.
constexpr const char* built_in = "mca_pmix_pmix3x.so";
constexpr const char* built_in_prefix = "OPAL_MCA_PMIX3X_";

// A container's paths may not exist here. Then the system's serves.
void* open_library(pid_t client) {
  const std::string maps = try_read_file(fmt::format("/proc/{}/maps", client)).value_or("");
  std::string path = "libpmix.so.2";
  for (const auto line : split(maps, '\n')) {
    const std::string mapped(line.substr(std::min(line.find('/'), line.size())));
    const std::string name = name_of(mapped);
    if ((name.starts_with("libpmix.so.") || name == built_in) && file_exists(mapped)) path = mapped;
  }
  void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
  if (library == nullptr) throw Error(dlerror(), "", exit_code::not_found);
  return library;
}

template <typename Function>
void find_symbol(void* library, const char* name, Function*& function) {
  void* const renamed = dlsym(library, (std::string(built_in_prefix) + name).c_str());
  function = reinterpret_cast<Function*>(renamed != nullptr ? renamed : dlsym(library, name));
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
