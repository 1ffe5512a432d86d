#pragma once

#include <list>
#include <vector>

#include "daemon/step/workload.h"

namespace beo::step {

// Takes the calls that a real mpirun makes through beo-rsh, and asks the nodes for those proxies.
class RshListener {
 public:
  explicit RshListener(Context& context);

  void arm(Poller& poller);

  // mpirun takes the exit of beo-rsh for that of its proxy.
  void let_go(const wire::ProxyEnd& end);

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  void take(Fd connection);

  Context& context_;
  std::string path_;
  Fd listener_;
  std::list<Fd> silent_;
  std::vector<Fd> callers_;  // by the number of their proxy
};

}  // namespace beo::step
