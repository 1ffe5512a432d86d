// Whether nodes can reach each other on the ports that MPI would use. The agents' own links prove
// nothing about that.
#pragma once

#include "lib/wire/probe.pb.h"

namespace beo::doctor {

// Listens at both ends of the range until the process ends. No ports: it has no such address, or
// none is free.
[[nodiscard]] wire::Listening start_listening(const wire::Listen& request);

// Tries all peers at once, for a couple of seconds at most.
[[nodiscard]] wire::Dialled dial(const wire::Dial& request);

}  // namespace beo::doctor
