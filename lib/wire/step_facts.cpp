#include "lib/wire/step_facts.h"

#include <fmt/core.h>

#include "lib/base/text.h"
#include "lib/wire/task_id.h"

namespace beo::wire {

std::string step_name(const StepId& id) {
  return fmt::format("{}.{}.{}", job_label(id.job()), id.attempt(),
                     id.role() == CHECKS ? "launch" : "ranks");
}

std::optional<StepId> parse_step_name(std::string_view name) {
  const auto parts = split(name, '.');
  if (parts.size() != 3 && parts.size() != 4) return std::nullopt;
  const auto number = [&](size_t index) { return parse_integer(parts[index]).value_or(0); };
  StepId id;
  id.set_job(parts.size() == 3 ? number(0) : task_id(number(0), number(1)));
  id.set_attempt(number(parts.size() - 2));
  id.set_role(parts.back() == "launch" ? CHECKS : RANKS);
  if (step_name(id) != name) return std::nullopt;
  return id;
}

}  // namespace beo::wire
