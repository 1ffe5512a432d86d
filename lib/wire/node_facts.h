// What follows from the messages about a node, its GPUs and its shares.
#pragma once

#include <algorithm>
#include <cctype>
#include <optional>
#include <string>

#include "lib/wire/control.pb.h"
#include "lib/wire/finding.pb.h"
#include "lib/wire/sample.pb.h"
#include "lib/wire/topology.pb.h"

namespace beo::wire {

// Neither the head nor a practice node.
[[nodiscard]] inline bool is_remote(const NodeInfo& node) { return node.record().kind() == REMOTE; }

[[nodiscard]] inline std::optional<uint32_t> numa_node_of(const Gpu& gpu,
                                                          const Topology& topology) {
  for (const Core& core : topology.cores()) {
    if (gpu.has_near_cpu() && std::ranges::count(core.cpus(), gpu.near_cpu()) > 0)
      return core.numa_node();
  }
  return std::nullopt;
}

[[nodiscard]] inline bool is_bad(ShareState state) { return state > SHARE_OK; }
[[nodiscard]] inline bool is_broken(ShareState state) { return state >= SHARE_MISSING; }

// "not_mounted".
[[nodiscard]] inline std::string word_for(ShareState state) {
  std::string word = ShareState_Name(state);
  word.erase(0, word.find('_') + 1);
  for (char& letter : word) letter = static_cast<char>(std::tolower(letter));
  return word;
}

// The worst state among a node's verdicts, or "none" if there is no share.
template <typename Verdicts>
[[nodiscard]] std::string share_word(const Verdicts& verdicts) {
  if (verdicts.empty()) return "none";
  ShareState worst = SHARE_OK;
  for (const ShareVerdict& verdict : verdicts) {
    if (!is_bad(worst) && verdict.state() == SHARE_UNKNOWN) worst = SHARE_UNKNOWN;
    if (is_bad(verdict.state()) && verdict.state() > worst) worst = verdict.state();
  }
  return word_for(worst);
}

}  // namespace beo::wire
