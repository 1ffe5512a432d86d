#pragma once

namespace beo {

// The shared library that called an interposed function. Who calls tells MPICH's use of UCX from
// the program's own, and leads to a library that dlopen kept out of the global scope.
class Caller {
 public:
  explicit Caller(void* return_address);
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  ~Caller();

  // What the caller would have reached without this library, or null. `library` is where it
  // usually lies.
  template <typename Function>
  [[nodiscard]] Function* next_function(const char* name, const char* library) const {
    return reinterpret_cast<Function*>(next_symbol(name, library));
  }

  template <typename Function>
  [[nodiscard]] Function* ucx_function(const char* name) const {
    return next_function<Function>(name, "libucp.so.0");
  }

  // A function of the caller itself, not of a library that it needs, or null.
  template <typename Function>
  [[nodiscard]] Function* own_function(const char* name) const {
    return reinterpret_cast<Function*>(own_symbol(name));
  }

 private:
  [[nodiscard]] void* next_symbol(const char* name, const char* library) const;
  [[nodiscard]] void* own_symbol(const char* name) const;

  const void* object_ = nullptr;
  void* handle_ = nullptr;  // null for the main program and for generated code
};

}  // namespace beo
