#include "tests/cluster/harness/tmux.h"

#include <regex>

namespace beo::testing {

Tmux::Tmux(Cluster& cluster, int width, int height)
    : cluster_(cluster), server_(cluster.start("exec tmux -u -S tmux -f /dev/null -D")) {
  const std::string size = " -x " + std::to_string(width) + " -y " + std::to_string(height);
  EXPECT_TRUE(eventually([&] { return tmux("-N new -d" + size + " bash --norc").code == 0; }));
}

::testing::AssertionResult Tmux::shows(const std::string& pattern, const std::string& flags) {
  const std::regex wanted(pattern);
  if (eventually(
          [&] { return std::regex_search(screen = tmux("capture-pane -p " + flags).out, wanted); }))
    return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "no /" << pattern << "/ in\n" << screen;
}

}  // namespace beo::testing
