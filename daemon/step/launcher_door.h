#pragma once

#include <vector>

#include "daemon/step/stub_door.h"
#include "daemon/step/workload.h"

namespace beo::step {

// Takes the calls that mpirun makes in place of rsh, and asks the nodes for those proxies.
class LauncherDoor {
 public:
  explicit LauncherDoor(Context& context);

  void arm(Poller& poller) { door_.arm(poller); }

  // mpirun takes a launcher's exit for its proxy's.
  void let_go(const wire::ProxyEnd& end);
  void let_all_go();

  [[nodiscard]] const std::string& path() const { return door_.path(); }

 private:
  void take(Stub stub);

  Context& context_;
  StubDoor door_;
  std::vector<Fd> launchers_;
};

}  // namespace beo::step
