// An NFS client answers `stat` from its cache for up to a minute, and Python trusts that when it
// chooses between a module and its old bytecode. So the head names what it has just changed.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace beo {

// What has changed lately in these folders and, as far as a short search reaches, below them. The
// newest come first.
[[nodiscard]] std::vector<std::string> recently_changed(const std::vector<std::string>& folders,
                                                        int64_t now_seconds);

}  // namespace beo
