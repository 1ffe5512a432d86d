#include "cli/command.h"

#include <fmt/core.h>

#include "lib/base/text.h"
#include "lib/base/units.h"

namespace beo::cli {

std::vector<std::string> Arguments::all(const std::string& flag) const {
  return has(flag) ? flags.at(flag) : std::vector<std::string>();
}

std::optional<std::string> Arguments::text(const std::string& flag) const {
  if (!has(flag)) return std::nullopt;
  return flags.at(flag).back();
}

std::optional<uint32_t> Arguments::number(const std::string& flag, uint32_t least,
                                          uint32_t most) const {
  const auto given = text(flag);
  if (!given) return std::nullopt;
  const auto value = parse_integer(*given);
  if (!value || *value < least || *value > most) {
    throw usage_error(fmt::format("{} takes a number from {} to {}, not '{}'", flag, least, most,
                                  printable(*given)));
  }
  return static_cast<uint32_t>(*value);
}

std::optional<Millis> Arguments::duration(const std::string& flag) const {
  const auto given = text(flag);
  if (!given) return std::nullopt;
  const auto value = parse_duration(*given);
  if (!value || value->count() == 0)
    throw usage_error(flag + " takes a time such as 90s, 12h or 1-00:00:00, not " +
                      printable(*given));
  return value;
}

}  // namespace beo::cli
