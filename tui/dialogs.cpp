#include "tui/dialogs.h"

#include <fmt/core.h>

#include <array>
#include <csignal>

#include "lib/base/os/process.h"
#include "lib/base/text.h"
#include "tui/lists.h"

namespace beo::tui {
namespace {

constexpr auto signal_choices = std::to_array<std::pair<const char*, const char*>>({
    {"TERM", "cancel it; the ranks get 5 s"},
    {"KILL", "cancel it at once"},
    {"INT", ""},
    {"HUP", ""},
    {"USR1", ""},
    {"USR2", ""},
    {"STOP", "pause it"},
    {"CONT", "let it go on"},
});

std::string title_of(const Model& model, uint64_t id) {
  const wire::Job* const job = model.job(id);
  return fmt::format("job {}{}", id, job == nullptr ? "" : " (" + printable(job->name()) + ")");
}

}  // namespace

Dialog sort_menu(View view, const Pane& pane) {
  Dialog dialog{"Sort by"};
  for (const std::string& heading : sort_keys(view)) {
    if (heading == pane.sort) dialog.chosen = static_cast<int>(dialog.choices.size());
    dialog.choices.push_back({fmt::format("{:<14}", heading), {"sort", heading}});
  }
  return dialog;
}

Dialog job_menu(const Model& model, const std::vector<uint64_t>& jobs) {
  Dialog dialog{"Which job?"};
  for (const uint64_t id : jobs)
    dialog.choices.push_back({title_of(model, id), {"pick job", std::to_string(id)}});
  return dialog;
}

Dialog signal_menu(const Model& model, uint64_t job) {
  Dialog dialog{"Signal " + title_of(model, job)};
  for (const auto& [name, meaning] : signal_choices)
    dialog.choices.push_back(
        {fmt::format("SIG{:<6}{}", name, meaning), {"signal", fmt::format("{} {}", job, name)}});
  return dialog;
}

Dialog signal_confirmation(const Model& model, const std::string& choice) {
  const auto words = split_words(choice);
  const Action action{Action::Kind::signal, static_cast<uint64_t>(*parse_integer(words.at(0))),
                      *parse_signal(words.at(1))};
  const std::string job = title_of(model, action.job);
  const bool cancels = action.signal == SIGTERM || action.signal == SIGKILL;
  return {"Sure? y/n",
          cancels ? (action.signal == SIGKILL ? "Kill " + job + " at once?" : "Cancel " + job + "?")
                  : fmt::format("Send SIG{} to {}?", words[1], job),
          {{"No  (n)", {"n"}}, {"Yes (y)", {"y"}}},
          0,
          action};
}

}  // namespace beo::tui
