// The wording of the errors in a configuration file.
#pragma once

#include <string>
#include <string_view>

#include "lib/base/error.h"
#include "lib/config/keys.h"
#include "lib/config/toml_tree.h"

namespace beo {

// [groups] has no fixed keys, so the table of keys does not list it.
inline constexpr std::string_view groups_section = "groups";

[[nodiscard]] Error config_error(const std::string& path, int line, std::string_view cause,
                                 std::string fix);

[[nodiscard]] Error syntax_error(const std::string& path, std::string_view text,
                                 TomlMistake mistake);

[[nodiscard]] Error bad_value(const std::string& path, int line, const ConfigKey& key);

// `section` is empty for a key above the first section.
[[nodiscard]] Error unknown_key(const std::string& path, std::string_view section,
                                const TomlNode& key);

[[nodiscard]] Error unknown_section(const std::string& path, const TomlNode& section);

}  // namespace beo
