// The head's side of `node add`: over SSH or through its old agent, looks at each host, copies the
// kit to its disk and starts an agent there.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/error.h"
#include "lib/ssh/session.h"
#include "lib/wire/enrol.pb.h"

namespace beo {

// Runs script_runner on a node. Nothing if the node's agent went down before the script had ended.
using ScriptRunner =
    std::function<std::optional<SshResult>(std::vector<std::string_view> input, Millis patience)>;

struct EnrolTarget {
  std::string host;
  std::string user;                // empty: as ~/.ssh/config says
  int port = 0;                    // zero: likewise
  wire::Enrolment enrolment;       // with every address at which the head might be reached
  std::string revival_public_key;  // may be empty
  ScriptRunner through_agent;      // if set, SSH is not used
  std::string root;                // that agent's
};

// Errors and notes have "{host}" in place of the host's name, so that equal ones can be folded.
struct EnrolOutcome {
  std::optional<Error> error;
  std::optional<SshTrouble> ssh_trouble;  // if that is what the error is
  bool started = false;                   // false if the same agent was running already
  bool is_this_machine = false;           // the target is the head itself; nothing was installed
  std::vector<std::string> notes;
  std::string build;           // the hash of the kit that it got
  bool has_own_agent = false;  // and that is not the head's
  bool needed_password = false;
  bool is_revivable = false;  // its authorized_keys has the controller's key
  wire::Revival revival;
};

// The folder of programs for nodes that `path` stands for: an install, that folder, or its beod.
[[nodiscard]] std::string kit_folder_at(const std::string& path);

// One outcome for each target, in their order. Each gets the first of the kits that fits it; the
// last is the head's. Throws only if a kit cannot be read.
[[nodiscard]] std::vector<EnrolOutcome> enrol_nodes(const std::vector<EnrolTarget>& targets,
                                                    const std::vector<std::string>& kit_folders,
                                                    const SshAnswers& answers);

}  // namespace beo
