// A kit is the regular files of one folder of programs. Daemons run from a copy in the state root,
// named by its content: the install may lie on the share, or be replaced while jobs run.
#pragma once

#include <string>
#include <vector>

#include "lib/base/os/fd.h"

namespace beo {

struct KitFile {
  std::string name;
  std::string content;
};

struct Kit {
  std::vector<KitFile> files;
  std::string hash;
};

[[nodiscard]] Kit read_kit(const std::string& folder);

// Copies the kit to root/programs/<hash>/, all at once, unless it is there. Returns that folder,
// which is safe from pruning for the next ten minutes.
[[nodiscard]] std::string install_programs(const std::string& source_folder,
                                           const std::string& root);

// Keeps the folder from being pruned while the descriptor is open. Throws if it is gone.
[[nodiscard]] Fd hold_programs(const std::string& folder);

// Removes the kits that nobody holds, no agent folder names, and that were not just installed.
void prune_programs(const std::string& root);

}  // namespace beo
