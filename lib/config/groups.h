#pragma once

#include <string>

#include "lib/config/toml_tree.h"
#include "lib/hosts/hostlist.h"

namespace beo {

// Expands the section [groups], in which a group may name others in any order.
[[nodiscard]] Groups read_groups(const TomlNode& section, const std::string& path);

}  // namespace beo
