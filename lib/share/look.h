#pragma once

#include <string>

#include "lib/wire/probe.pb.h"

namespace beo {

// Writes nothing, and always asks the server, so it hangs if the share does.
[[nodiscard]] wire::ShareLook look_at_share(const std::string& path);

}  // namespace beo
