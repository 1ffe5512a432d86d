#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "lib/client/head.h"

namespace beo::cli {

struct AddOptions {
  std::vector<std::string> kits;  // from --agent
  bool accepts_new_keys = false;
  bool asks = true;
  bool prefers_agents = false;  // a node that is up is reached through its agent, not over SSH
};

[[nodiscard]] Flag agent_flag();
[[nodiscard]] Flag accept_new_flag();
[[nodiscard]] AddOptions add_options(const Arguments& arguments);

// Its texts have "{host}" in place of the name.
struct AddResult {
  std::string name;
  std::optional<Error> error;
  bool started = false;
  std::vector<std::string> notes;
};

// Gets keys from the controller, starts agents, and waits until they are up. Of each record it
// reads the name, slots, user and port.
[[nodiscard]] std::vector<AddResult> add_nodes(client::Head& head,
                                               std::vector<wire::NodeRecord> wanted,
                                               const AddOptions& options);

// Throws if the controller is of a later version than this program.
void refuse_downgrade(const wire::Status& status);

// Throws if jobs are running whose steps speak another protocol than this version's controller.
void refuse_to_strand_jobs(const wire::Status& status);

// One message for each note and each cause of failure. Returns whether all went well.
bool tell_troubles(const std::vector<AddResult>& results, const std::string& failure_words);

}  // namespace beo::cli
