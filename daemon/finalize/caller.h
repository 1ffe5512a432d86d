#pragma once

namespace beo {

// The shared library that called an interposed function. Who calls tells MPICH's use of UCX from
// the program's own, and leads to a UCX that dlopen kept out of the global scope.
class Caller {
 public:
  explicit Caller(void* return_address);
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  ~Caller();

  // What the caller would have reached without this library, or null.
  template <typename Function>
  [[nodiscard]] Function* ucx_function(const char* name) const {
    return reinterpret_cast<Function*>(ucx_symbol(name));
  }

  // A function of the caller itself, not of a library that it needs, or null.
  template <typename Function>
  [[nodiscard]] Function* own_function(const char* name) const {
    return reinterpret_cast<Function*>(own_symbol(name));
  }

 private:
  [[nodiscard]] void* ucx_symbol(const char* name) const;
  [[nodiscard]] void* own_symbol(const char* name) const;

  const void* object_ = nullptr;
  void* handle_ = nullptr;  // null for the main program and for generated code
};

}  // namespace beo
