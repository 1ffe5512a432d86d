// Clusters that are up, and what tests of running jobs ask about them.
#pragma once

#include <nlohmann/json.hpp>

#include "tests/cluster/harness/harness.h"

namespace beo::testing {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::UnorderedElementsAre;

// Practice nodes local1 to local3 with four slots each. The head is drained.
class Local : public Practice {
 protected:
  void SetUp() override;

  // Steps and all that they start: all but daemons and clients.
  [[nodiscard]] std::vector<ProcessEntry> job_processes() const;
};

// node1 to node3 with four slots each. The head is drained.
class Hosts : public Testbed {
 protected:
  void SetUp() override;

  // Also makes a node show as down after two seconds.
  void configure(const std::string& lost_after, const std::string& more = "");
  [[nodiscard]] std::vector<ProcessEntry> job_processes_on(const std::string& host);
  [[nodiscard]] ::testing::AssertionResult nothing_remains();

  // Sends SIGKILL to the processes whose command contains `text`, and returns how many.
  int kill_on(const std::string& host, const std::string& text);
};

[[nodiscard]] ::testing::AssertionResult node_becomes(Cluster& cluster, const std::string& node,
                                                      const std::string& state);
[[nodiscard]] ::testing::AssertionResult share_becomes(Cluster& cluster, const std::string& node,
                                                       const std::string& state);
[[nodiscard]] ::testing::AssertionResult log_shows(Cluster& cluster, int job,
                                                   const std::string& text);
[[nodiscard]] int slots_used(Cluster& cluster);

// A command for root that makes a host's firewall apply `rule` to what comes in.
[[nodiscard]] std::string firewall(const std::string& rule);

// Whether this is the output of programs/count.c, to its end, with every line once and in order.
// Unless `from_the_start`, each rank's first lines may be absent.
[[nodiscard]] ::testing::AssertionResult counts_in_full(const std::string& output, int ranks,
                                                        bool from_the_start = true);

}  // namespace beo::testing
