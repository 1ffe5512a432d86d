// A shell in tmux, whose screen can be read.
#pragma once

#include "tests/cluster/harness/harness.h"

namespace beo::testing {

class Tmux {
 public:
  Tmux(Cluster& cluster, int width, int height);
  Tmux(const Tmux&) = delete;
  ~Tmux() { tmux("kill-server"); }

  Result tmux(const std::string& command) { return cluster_.sh("tmux -u -S tmux " + command); }

  // Returns before the program has read the keys.
  void type(const std::string& keys) { EXPECT_THAT(tmux("send " + keys), Succeeds()); }

  // Waits for a regular expression. The flags are those of tmux's capture-pane.
  ::testing::AssertionResult shows(const std::string& pattern, const std::string& flags = "");

  std::string screen;  // as last seen

 private:
  Cluster& cluster_;
  Process server_;
};

}  // namespace beo::testing
