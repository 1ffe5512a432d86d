// An MPI library, loaded at run time so that one program serves whatever build a node has. Every
// MPICH since 3.1 has the same binary interface, and so has every Open MPI since 3.0.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

namespace beo::trial {

// Any failure ends the job, with the library's own message.
class Mpi {
 public:
  using Request = intptr_t;  // as all handles: an int in MPICH, and a pointer in Open MPI

  // From a path, or a name for the loader. Throws if there is none.
  explicit Mpi(const std::string& library);

  [[nodiscard]] std::string version() const;
  void init();
  void finalize() const;

  [[nodiscard]] Request start_send(std::span<const char> data, int peer, int tag) const;
  [[nodiscard]] Request start_receive(std::span<char> data, int peer, int tag) const;
  [[nodiscard]] Request start_barrier() const;
  [[nodiscard]] bool is_done(Request& request) const;

  int rank = 0;
  int size = 0;

 private:
  template <typename... Arguments>
  void call(const char* name, Arguments... arguments) const;

  intptr_t world_ = 0x44000000;
  intptr_t byte_ = 0x4c00010d;
  mutable std::map<const char*, void*> functions_;
};

}  // namespace beo::trial
