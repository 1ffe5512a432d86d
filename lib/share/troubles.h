// What can be wrong with a share on a node, in the words that every command uses for it.
#pragma once

#include <optional>
#include <string>

#include "lib/base/error.h"
#include "lib/wire/finding.pb.h"
#include "lib/wire/probe.pb.h"

namespace beo {

struct ShareTrouble {
  wire::ShareState state;
  Error error;
};

[[nodiscard]] ShareTrouble share_hangs(const std::string& path);

// A call on the share failed with this errno.
[[nodiscard]] ShareTrouble share_fails(const std::string& path, const wire::ShareLook& look,
                                       int failure);

// What is at `path` is not what the head has there.
[[nodiscard]] ShareTrouble share_is_another(const std::string& path, const wire::ShareLook& look);

[[nodiscard]] ShareTrouble share_has_other_uid(const std::string& path, uint32_t uid,
                                               uint32_t head_uid);
[[nodiscard]] ShareTrouble share_is_noexec(const std::string& path);

// As far as a look can tell without a token: a network file system gets the benefit of the doubt.
[[nodiscard]] std::optional<ShareTrouble> trouble_at_a_look(const std::string& path,
                                                            const wire::ShareLook& look,
                                                            uint64_t head_inode);

}  // namespace beo
