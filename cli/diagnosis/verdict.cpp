#include "cli/diagnosis/verdict.h"

#include <unistd.h>

#include <algorithm>

#include "lib/base/error.h"
#include "lib/base/os/process.h"
#include "lib/base/text.h"

namespace beo::cli {
namespace {

// Of one check. --json has them all.
constexpr int most_shown = 40;

std::string label(const std::string& word, int colour) {
  const bool is_plain =
      isatty(STDOUT_FILENO) != 1 || variable("NO_COLOR") || variable("TERM") == "dumb";
  return is_plain ? word + ": " : "\033[1;" + std::to_string(colour) + "m" + word + ":\033[m ";
}

}  // namespace

std::string findings_text(const wire::Findings& findings, const std::string& all_well) {
  std::string text;
  for (const std::string& note : findings.notes()) text += printable(note) + "\n";
  if (!text.empty()) text += "\n";
  std::map<std::string, int> shown;
  int hidden = 0;
  const auto& all = findings.findings();
  for (auto finding = all.begin(); finding != all.end(); ++finding) {
    const int number = ++shown[finding->check()];
    if (number > most_shown) {
      ++hidden;
      continue;
    }
    // A run of findings with one fix gives it once, at its end.
    const auto next = std::next(finding);
    const bool run_goes_on = next != all.end() && next->check() == finding->check() &&
                             next->fix() == finding->fix() && number < most_shown;
    const std::string words = Error(finding->message(), run_goes_on ? "" : finding->fix()).render();
    text += finding->is_error() ? label("error", 31) : label("warning", 33);
    for (const auto line : split(words, '\n')) text += printable(line) + "\n";
    if (!run_goes_on) text += "\n";
  }
  const auto errors = std::ranges::count_if(all, &wire::Finding::is_error);
  const auto warnings = all.size() - errors;
  const std::string more =
      hidden == 0 ? "" : "; " + std::to_string(hidden) + " of them are only in --json";
  if (errors != 0)
    return text + count_of(errors, "error") + ", " + count_of(warnings, "warning") + more + "\n";
  return text + label("ok", 32) + printable(all_well) +
         (warnings == 0 ? "" : "; " + count_of(warnings, "warning")) + more + "\n";
}

}  // namespace beo::cli
