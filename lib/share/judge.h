// From what the probes of one check saw to a state for each node, and findings.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "lib/diagnosis/findings/findings.h"
#include "lib/wire/probe.pb.h"

namespace beo {

struct VisitEvidence {
  std::optional<wire::Visited> visited;  // none: it hung, unless it `broke`
  std::optional<wire::LockTried> lock;
  std::optional<Error> broke;  // the probe itself
};

struct ShareEvidence {
  std::string path;
  std::string head;
  std::optional<wire::Planted> planted;
  std::optional<Error> head_broke;
  std::map<std::string, VisitEvidence> visits;
  std::optional<wire::Collected> collected;
};

[[nodiscard]] std::map<std::string, wire::ShareVerdict> judge_share(const ShareEvidence& evidence,
                                                                    Findings& findings);

}  // namespace beo
