#pragma once

#include <dlfcn.h>

namespace beo {

// What a function of libc would be without this library. dlsym takes the loader's lock, which a
// signal handler or a thread beside a running dlopen cannot have; so each is looked up at load
// time.
template <typename Function>
class LibcFunction {
 public:
  explicit constexpr LibcFunction(const char* name) : name_(name) {}

  // Another library's constructor may call before ours has run.
  Function* get() {
    if (function_ == nullptr) function_ = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name_));
    return function_;
  }

 private:
  const char* name_;
  Function* function_ = nullptr;
};

}  // namespace beo
