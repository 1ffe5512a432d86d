#include "lib/base/units.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <ctime>

#include "lib/base/text.h"

namespace beo {
namespace {

constexpr double longest_millis = 100.0 * 365 * 86'400'000;

// Removes a non-negative decimal number from the front of `text`.
std::optional<double> take_number(std::string_view& text) {
  if (text.empty() || std::isdigit(static_cast<unsigned char>(text[0])) == 0) return std::nullopt;
  double value = 0;
  const auto [end, failure] =
      std::from_chars(text.begin(), text.end(), value, std::chars_format::fixed);
  if (failure != std::errc()) return std::nullopt;
  text = trim(text.substr(end - text.begin()));
  return value;
}

std::optional<double> clock_millis(std::string_view text) {
  double days = 0;
  const size_t dash = text.find('-');
  if (dash != std::string_view::npos) {
    const auto number = parse_integer(text.substr(0, dash));
    if (!number) return std::nullopt;
    days = static_cast<double>(*number);
    text.remove_prefix(dash + 1);
  }
  auto fields = split(text, ':');
  if (fields.empty() || fields.size() > 3) return std::nullopt;
  if (dash != std::string_view::npos) fields.resize(3, "0");  // after days come hours
  double seconds = 0;
  for (const auto field : fields) {
    const auto number = parse_integer(field);
    if (!number || *number < 0) return std::nullopt;
    seconds = seconds * 60 + static_cast<double>(*number);
  }
  return (days * 86'400 + seconds) * 1000;
}

std::optional<double> unit_millis(std::string_view text) {
  constexpr std::pair<std::string_view, double> units[] = {
      {"ms", 1}, {"s", 1000}, {"min", 60'000}, {"m", 60'000}, {"h", 3'600'000}, {"d", 86'400'000}};
  double total = 0;
  do {
    const auto number = take_number(text);
    const auto* const unit = std::ranges::find_if(
        units, [&](const auto& candidate) { return text.starts_with(candidate.first); });
    if (!number || unit == std::end(units)) return std::nullopt;
    total += *number * unit->second;
    text = trim(text.substr(unit->first.size()));
  } while (!text.empty());
  return total;
}

}  // namespace

std::optional<Millis> parse_duration(std::string_view text) {
  text = trim(text);
  const bool is_clock = text.find_first_of(":-") != std::string_view::npos;
  const auto millis = is_clock ? clock_millis(text) : unit_millis(text);
  if (!millis || *millis > longest_millis) return std::nullopt;
  return Millis(std::llround(*millis));
}

std::optional<uint64_t> parse_size(std::string_view text) {
  text = trim(text);
  auto bytes = take_number(text);
  if (!bytes) return std::nullopt;
  std::string unit(text);
  for (char& letter : unit) letter = static_cast<char>(std::toupper(letter));
  if (!unit.empty() && unit != "B") {
    const size_t power = std::string_view("KMGT").find(unit[0]);
    const std::string rest = unit.substr(1);
    if (power == std::string_view::npos || !(rest.empty() || rest == "B" || rest == "IB")) {
      return std::nullopt;
    }
    *bytes *= static_cast<double>(uint64_t{1} << (10 * (power + 1)));
  }
  if (*bytes > 1e18) return std::nullopt;
  return static_cast<uint64_t>(*bytes);
}

std::string format_duration(Millis duration) {
  const int64_t millis = std::max<int64_t>(0, duration.count());
  const int64_t seconds = millis / 1000;
  if (seconds < 10 && millis % 1000 != 0)
    return fmt::format("{}.{:02}s", seconds, millis % 1000 / 10);
  if (seconds < 60) return fmt::format("{}s", seconds);
  if (seconds < 3600) return fmt::format("{}m{:02}s", seconds / 60, seconds % 60);
  if (seconds < 86'400) return fmt::format("{}h{:02}m", seconds / 3600, seconds / 60 % 60);
  return fmt::format("{}d{:02}h", seconds / 86'400, seconds / 3600 % 24);
}

std::string format_time(int64_t unix_ms) {
  const time_t seconds = unix_ms / 1000;
  tm local{};
  localtime_r(&seconds, &local);
  std::array<char, 32> text{};
  return {text.data(), strftime(text.data(), text.size(), "%F %T", &local)};
}

std::string format_size(uint64_t bytes) {
  constexpr std::string_view units = "BKMGTPE";
  auto value = static_cast<double>(bytes);
  size_t unit = 0;
  for (; value >= 1023.5; ++unit) value /= 1024;
  return fmt::format("{:.{}f}{}", value, unit > 0 && value < 9.95 ? 1 : 0, units[unit]);
}

}  // namespace beo
