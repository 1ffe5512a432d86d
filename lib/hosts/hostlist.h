// Host lists, as in "node[1-4,7],gpu1,@fast". Every name that comes out is safe to hand to ssh
// and to write into a machinefile.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/error.h"

namespace beo {

// The hosts of each group, already expanded.
using Groups = std::map<std::string, std::vector<std::string>>;

// Far above any cluster that beoctl is for, and low enough to catch a slip in a range.
inline constexpr size_t max_hosts = 65'536;

// Keeps order and zero padding, and drops repeats. "user@host" passes through.
// Throws a usage error, also for an empty list.
[[nodiscard]] std::vector<std::string> expand_hosts(std::string_view list,
                                                    const Groups& groups = {});

// The parts of a list between the commas that are outside brackets, trimmed, none empty.
[[nodiscard]] std::vector<std::string_view> host_list_items(std::string_view list);

// The inverse of expand_hosts, sorted and without repeats: "gpu1,node[1-4,7]".
[[nodiscard]] std::string fold_hosts(std::vector<std::string> names);

// A strict total order in which node2 comes before node10.
[[nodiscard]] bool natural_less(std::string_view a, std::string_view b);

// An IPv6 address without brackets, with or without a "%zone".
[[nodiscard]] bool is_ipv6(std::string_view host);

// A login name that no shell and no ssh could mistake for anything else.
[[nodiscard]] bool is_user_name(std::string_view name);

[[nodiscard]] Error unknown_node(const std::string& name, const std::vector<std::string>& known);

}  // namespace beo
