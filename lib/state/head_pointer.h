// A file in the home directory names the head, so that beoctl, typed on a worker that shares that
// home, finds it and founds no second cluster. These calls touch the home: they are not for
// daemons.
#pragma once

#include <optional>
#include <string>

namespace beo {

[[nodiscard]] std::string head_pointer_path();

// Does nothing if the home cannot be written.
void write_head_pointer();

// Only if it names this host.
void remove_head_pointer();

// The head's name, if it is not this host.
[[nodiscard]] std::optional<std::string> other_head();

}  // namespace beo
