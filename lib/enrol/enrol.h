// The head's side of `node add`: over SSH, looks at each host, copies the kit to its disk and
// starts an agent there.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/base/error.h"
#include "lib/enrol/revive.h"
#include "lib/wire/enrol.pb.h"

namespace beo {

struct EnrolTarget {
  std::string host;
  std::string user;                // empty: as ~/.ssh/config says
  int port = 0;                    // zero: likewise
  wire::Enrolment enrolment;       // with every address at which the head might be reached
  std::string revival_public_key;  // may be empty
};

// Errors and notes have "{host}" in place of the host's name, so that equal ones can be folded.
struct EnrolOutcome {
  std::optional<Error> error;
  bool started = false;          // false if the same agent was running already
  bool is_this_machine = false;  // the target is the head itself; nothing was installed
  std::string machine_id;        // its boot id
  std::vector<std::string> notes;
  wire::Revival revival;  // with no host, if the controller cannot restart the agent
};

// One outcome for each target, in their order. Throws only if the kit cannot be read.
[[nodiscard]] std::vector<EnrolOutcome> enrol_nodes(const std::vector<EnrolTarget>& targets,
                                                    const std::string& kit_folder);

}  // namespace beo
