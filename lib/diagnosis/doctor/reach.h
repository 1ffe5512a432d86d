// Which nodes try to reach which, and who is to blame where they cannot.
#pragma once

#include <string>
#include <vector>

#include "lib/diagnosis/findings/findings.h"
#include "lib/wire/probe.pb.h"

namespace beo::doctor {

// Of `count` machines, with the head first. All the others, unless there are many.
[[nodiscard]] std::vector<size_t> peers_of(size_t machine, size_t count);

struct Attempt {
  std::string from;
  std::string to;
  wire::Reach reach = wire::REACHED;
  uint32_t port = 0;
};

void judge_reach(const std::vector<Attempt>& attempts, const wire::PortRange& ports,
                 Findings& findings);

}  // namespace beo::doctor
