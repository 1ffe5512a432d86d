#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/base/error.h"
#include "lib/client/connection.h"

namespace beo::cli {

// Its texts have "{host}" in place of the name.
struct AddResult {
  std::string name;
  std::optional<Error> error;
  bool started = false;
  std::vector<std::string> notes;
};

// Gets keys from the controller, starts agents over SSH, and waits until they are up. Of each
// record it reads the name, slots, user and port.
[[nodiscard]] std::vector<AddResult> add_nodes(client::Connection& controller,
                                               std::vector<wire::NodeRecord> wanted);

// One message for each note and each cause of failure. Returns whether all went well.
bool tell_troubles(const std::vector<AddResult>& results, const std::string& failure_words);

}  // namespace beo::cli
