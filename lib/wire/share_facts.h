#pragma once

#include <cctype>
#include <string>

#include "lib/wire/finding.pb.h"

namespace beo::wire {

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
