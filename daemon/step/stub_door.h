#pragma once

#include <functional>
#include <list>
#include <string>
#include <vector>

#include "lib/base/fd.h"
#include "lib/base/poller.h"

namespace beo::step {

// A beo-stub that mpirun or its proxy started. It exits when `connection` is closed.
struct Stub {
  Fd connection;
  std::vector<std::string> words;  // its arguments, or a rank stub's environment
  Fd pmi;
};

// The socket at which stubs call.
class StubDoor {
 public:
  StubDoor(std::string path, std::function<void(Stub)> on_stub);

  void arm(Poller& poller);
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  // mpirun spins from when a child's stdout closes until it can be reaped, which on a busy node is
  // a whole time slice. So a stub's stdout is held open here until it has exited.
  struct Living {
    Fd process;
    Fd stdout_copy;
  };

  void receive(Fd& connection);

  std::string path_;
  Fd listener_;
  std::list<Fd> silent_;
  std::list<Living> living_;
  std::function<void(Stub)> on_stub_;
};

}  // namespace beo::step
