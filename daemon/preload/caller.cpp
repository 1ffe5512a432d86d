#include "daemon/preload/caller.h"

#include <dlfcn.h>
#include <link.h>

namespace beo {
namespace {

const link_map* object_at(void* address) {
  Dl_info info;
  void* object = nullptr;
  if (dladdr1(address, &info, &object, RTLD_DL_LINKMAP) == 0) return nullptr;
  return static_cast<const link_map*>(object);
}

void* open_if_loaded(const char* name) { return dlopen(name, RTLD_LAZY | RTLD_NOLOAD); }

}  // namespace

Caller::Caller(void* return_address) {
  const link_map* const object = object_at(return_address);
  object_ = object;
  if (object != nullptr && *object->l_name != '\0') handle_ = open_if_loaded(object->l_name);
}

Caller::~Caller() {
  if (handle_ != nullptr) dlclose(handle_);
  dlerror();  // a failed look-up of ours is not the program's to find
}

void* Caller::next_symbol(const char* name, const char* library) const {
  if (void* const global = dlsym(RTLD_NEXT, name)) return global;
  if (void* const local = handle_ != nullptr ? dlsym(handle_, name) : nullptr) return local;

  // After a tail call the return address is not the real caller's.
  void* const usual = open_if_loaded(library);
  if (usual == nullptr) return nullptr;
  void* const symbol = dlsym(usual, name);
  dlclose(usual);
  return symbol;
}

void* Caller::own_symbol(const char* name) const {
  void* const symbol = handle_ != nullptr ? dlsym(handle_, name) : nullptr;
  return symbol != nullptr && object_at(symbol) == object_ ? symbol : nullptr;
}

}  // namespace beo
