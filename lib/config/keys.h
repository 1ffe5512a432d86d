// The keys of beo.toml. Parsing, suggestions and examples all come from one table, in keys.cpp.
#pragma once

#include <span>
#include <string_view>

#include "lib/config/config.h"
#include "lib/config/toml_tree.h"

namespace beo {

struct ConfigKey {
  std::string_view section;
  std::string_view name;
  std::string_view wanted;                              // completes "must be ..."
  std::string_view example;                             // a right value, as TOML
  bool (*read)(const TomlNode& value, Config& config);  // false for a value that is not wanted
  // True for every new key, or it would break a file that has such a group.
  bool may_name_a_group = false;
};

[[nodiscard]] std::span<const ConfigKey> config_keys();

// One text, or an array of them.
[[nodiscard]] bool read_texts(const TomlNode& value, std::vector<std::string>& texts);

}  // namespace beo
