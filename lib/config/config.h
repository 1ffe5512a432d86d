// The settings of beo.toml. None is needed; docs/configuration.md describes them.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/clock.h"
#include "lib/hosts/hostlist.h"

namespace beo {

struct Config {
  std::string path;  // empty if there is no file
  std::vector<std::string> share_paths;
  std::string subnet;    // empty: the one that the agents connect over
  int port = 0;          // 0: the first free one from 7477, then kept
  int mpi_port_low = 0;  // 0: any
  int mpi_port_high = 0;
  Millis down_after = std::chrono::seconds(5);
  Millis lost_after = std::chrono::seconds(60);
  bool finalize_cure = true;
  uint64_t log_job_bytes = uint64_t{1} << 30;
  uint64_t log_total_bytes = uint64_t{10} << 30;
  Millis log_max_age = std::chrono::days(90);
  int metrics_port = 0;  // 0: not served
  std::string metrics_address = "127.0.0.1";
  Groups groups;

  bool operator==(const Config&) const = default;
};

// Reads BEO_CONFIG, else the user's beo/beo.toml, else /etc/beo/beo.toml, else gives the defaults.
[[nodiscard]] Config load_config();

// Throws one short error, with path and line, for the first mistake.
[[nodiscard]] Config parse_config(std::string_view text, const std::string& path);

}  // namespace beo
