// MPICH, loaded at run time so that one program serves whatever build a node has. Every MPICH
// since 3.1 has the same binary interface.
#pragma once

#include <map>
#include <span>
#include <string>

namespace beo::trial {

// Any failure ends the job, with MPICH's own message.
class Mpich {
 public:
  using Request = int;

  // Prefers the library that was installed with `mpirun`. Throws if there is none.
  explicit Mpich(const std::string& mpirun);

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

  mutable std::map<const char*, void*> functions_;
};

}  // namespace beo::trial
