#include "lib/wire/step_folder.h"

#include <fmt/core.h>

#include "lib/base/text.h"

namespace beo::wire {

std::string step_name(const StepId& id) {
  return fmt::format("{}.{}.{}", id.job(), id.attempt(), id.role() == MPIRUN ? "launch" : "ranks");
}

std::optional<StepId> parse_step_name(std::string_view name) {
  const auto parts = split(name, '.');
  if (parts.size() != 3) return std::nullopt;
  StepId id;
  id.set_job(parse_integer(parts[0]).value_or(0));
  id.set_attempt(parse_integer(parts[1]).value_or(0));
  id.set_role(parts[2] == "launch" ? MPIRUN : RANKS);
  if (step_name(id) != name) return std::nullopt;
  return id;
}

}  // namespace beo::wire
