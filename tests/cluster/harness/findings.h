// What `doctor` and `mirror check` find, in a form that tests can match.
#pragma once

#include "tests/cluster/harness/clusters.h"

namespace beo::testing {

struct Finding {
  std::string what;  // "error share.hung node1,node2"
  std::string text;  // the message and the fix
};

std::ostream& operator<<(std::ostream& stream, const Finding& finding);

// Runs `beoctl COMMAND --json`, and checks that "ok" and the exit code agree with the findings.
// Leaves out warnings about the real machine, whose heat and load every test host shares.
[[nodiscard]] std::vector<Finding> findings_of(Cluster& cluster, const std::string& command,
                                               const std::string& variables = "");

[[nodiscard]] ::testing::Matcher<const Finding&> Found(const std::string& what,
                                                       const std::string& words = "");

}  // namespace beo::testing
