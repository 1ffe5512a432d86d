#include "lib/ssh/libssh.h"

#include <dlfcn.h>

#include <string>

#include "lib/base/error.h"

namespace beo {

void* libssh_symbol(const char* name) {
  const auto checked = [](void* found) {
    if (found != nullptr) return found;
    const char* const why = dlerror();
    throw Error(std::string("cannot load libssh: ") + (why != nullptr ? why : "unknown cause"),
                "sudo apt install libssh-4");
  };
  static void* const library = checked(dlopen("libssh.so.4", RTLD_NOW));
  return checked(dlsym(library, name));
}

}  // namespace beo
