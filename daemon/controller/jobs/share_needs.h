#pragma once

#include "lib/wire/node.pb.h"

namespace beo::controller {

// Notes in a new job which shares its files are checked against, and which it cannot do without.
// That goes by name, since the controller never touches a share; the launch checks catch the rest.
void note_share_needs(wire::JobSpec& spec, const wire::Settings& settings);

}  // namespace beo::controller
