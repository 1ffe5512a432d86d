#include "lib/config/keys.h"

#include <algorithm>

#include "lib/base/ipv4.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace beo {
namespace {

using Type = TomlNode::Type;

template <bool Config::* member>
bool read_switch(const TomlNode& value, Config& config) {
  config.*member = value.number != 0;
  return value.type == Type::boolean;
}

template <Millis Config::* member>
bool read_duration(const TomlNode& value, Config& config) {
  config.*member = parse_duration(value.text).value_or(Millis(0));
  return config.*member >= std::chrono::seconds(1);
}

template <uint64_t Config::* member>
bool read_size(const TomlNode& value, Config& config) {
  const std::string text = value.type == Type::integer ? std::to_string(value.number) : value.text;
  config.*member = parse_size(text).value_or(0);
  return config.*member >= uint64_t{64} << 10;
}

template <int Config::* member>
bool read_port(const TomlNode& value, Config& config) {
  config.*member = static_cast<int>(value.number);
  return value.type == Type::integer && value.number >= 0 && value.number <= 65535;
}

// Hydra writes a colon between the ends, and UCX a dash.
bool read_port_range(const TomlNode& value, Config& config) {
  const std::string_view text = trim(value.text);
  if (value.type != Type::text) return false;
  if (text.empty()) return true;
  const size_t mark = text.find_first_of("-:");
  if (mark == std::string_view::npos) return false;
  const int64_t low = parse_integer(trim(text.substr(0, mark))).value_or(0);
  const int64_t high = parse_integer(trim(text.substr(mark + 1))).value_or(0);
  config.mpi_port_low = static_cast<int>(low);
  config.mpi_port_high = static_cast<int>(high);
  return low >= 1024 && low < high && high <= 65535;
}

bool read_subnet(const TomlNode& value, Config& config) {
  config.subnet = trim(value.text);
  const bool has_prefix = config.subnet.find('/') != std::string::npos;
  return value.type == Type::text &&
         (config.subnet.empty() || (has_prefix && parse_subnet(config.subnet)));
}

bool read_metrics_address(const TomlNode& value, Config& config) {
  config.metrics_address = trim(value.text);
  return config.metrics_address.find('/') == std::string::npos &&
         parse_subnet(config.metrics_address);
}

// Paths are compared as text later on, so each gets its one plain spelling.
bool read_share_paths(const TomlNode& value, Config& config) {
  std::vector<std::string> paths;
  if (!read_texts(value, paths)) return false;
  config.share_paths.clear();
  for (const auto& path : paths) {
    std::string plain;
    for (const auto part : split(path, '/')) {
      if (part == "..") return false;
      if (!part.empty() && part != ".") plain += "/" + std::string(part);
    }
    if (!path.starts_with('/') || plain.empty() || printable(plain) != plain) return false;
    if (std::ranges::count(config.share_paths, plain) == 0) config.share_paths.push_back(plain);
  }
  return true;
}

constexpr std::string_view a_duration = "a duration of at least 1s, with a unit and in quotes";
constexpr std::string_view a_size = "a size of at least 64K, in quotes";

constexpr ConfigKey keys[] = {
    {"share", "paths", "a list of absolute paths below /", R"(["/mirror"])", read_share_paths},
    {"network", "subnet", "an IPv4 subnet, in quotes", R"("10.0.0.0/24")", read_subnet},
    {"network", "port", "a number from 0 to 65535, without quotes", "7477",
     read_port<&Config::port>},
    {"network", "port_range", "a range of two or more ports from 1024 to 65535, in quotes",
     R"("20000-20999")", read_port_range},
    {"nodes", "down_after", a_duration, R"("5s")", read_duration<&Config::down_after>},
    {"nodes", "lost_after", a_duration, R"("60s")", read_duration<&Config::lost_after>},
    {"mpi", "finalize_cure", "true or false, without quotes", "false",
     read_switch<&Config::finalize_cure>},
    {"logs", "job_limit", a_size, R"("1G")", read_size<&Config::log_job_bytes>},
    {"logs", "total_limit", a_size, R"("10G")", read_size<&Config::log_total_bytes>},
    {"logs", "max_age", a_duration, R"("90d")", read_duration<&Config::log_max_age>},
    {"metrics", "port", "a number from 0 to 65535, without quotes", "9477",
     read_port<&Config::metrics_port>},
    {"metrics", "address", "an IPv4 address of the head, or 0.0.0.0, in quotes", R"("0.0.0.0")",
     read_metrics_address, true},
};

}  // namespace

std::span<const ConfigKey> config_keys() { return keys; }

bool read_texts(const TomlNode& value, std::vector<std::string>& texts) {
  const auto elements =
      value.type == Type::array ? std::span(value.children) : std::span(&value, 1);
  for (const auto& element : elements) {
    if (element.type != Type::text) return false;
    texts.push_back(element.text);
  }
  return true;
}

}  // namespace beo
