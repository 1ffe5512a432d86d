// Other machines' agents know only the port that they were given, so a cluster that has any must
// find it free again after a stop. It claims the port with a link in /var/tmp, which the clusters
// of all users on this machine respect.
#pragma once

#include <string>

namespace beo::controller {

struct PortClaims {
  std::string root;  // this cluster's state folder

  [[nodiscard]] bool is_anothers(int port) const;

  // Repeat it now and then, or a cleaner of old files takes the link.
  void claim(int port) const;
  void give_up(int port) const;
};

}  // namespace beo::controller
