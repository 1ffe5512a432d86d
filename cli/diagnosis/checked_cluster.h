// The cluster as `doctor` and `mirror check` find it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "lib/client/head.h"
#include "lib/diagnosis/findings/findings.h"

namespace beo::cli {

[[nodiscard]] std::vector<Flag> check_flags();

class CheckedCluster {
 public:
  // Reports the chosen nodes that are down. Works while the user's home is on a hung share.
  CheckedCluster(const Arguments& arguments, Findings& findings);

  [[nodiscard]] client::Connection connect() {
    return head_.connect(client::Head::Settings::ignored);
  }

  // The controller goes on with this while the caller does other things.
  void start_share_check();
  void finish_share_check(Findings& findings);

  [[nodiscard]] std::vector<std::string> names() const;

  wire::Settings settings;
  std::string version;
  std::vector<wire::NodeInfo> nodes;  // the head, and then those chosen that are up
  bool home_hangs = false;

 private:
  client::Head head_;
  std::optional<client::Connection> share_check_;
};

}  // namespace beo::cli
