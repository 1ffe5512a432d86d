#include <fmt/core.h>

#include <string_view>

#include "daemon/agent/agent.h"
#include "lib/base/error.h"
#include "lib/base/version.h"
#include "lib/install/enrol_main.h"
#include "lib/state/agent_folder.h"

int main(int argc, char** argv) try {
  const std::string_view mode = argc > 1 ? argv[1] : "";
  if (mode == "agent" && argc == 3) {
    beo::agent::run(argv[2]);
    return 0;
  }
  if (mode == "enrol" && argc == 2) return beo::enrol_main();
  if (mode == "revive" && argc == 3) return beo::revive_main(argv[2]);
  if (mode == "serve" && argc == 3) beo::become_agent(argv[2]);
  if (mode != "--version") throw beo::usage_error("this program is started by beoctl, not by hand");
  fmt::print("beod {}\n", beo::version());
  return 0;
} catch (const std::exception& error) {
  fprintf(stderr, "beod: %s\n", error.what());
  return beo::exit_code::failure;
}
