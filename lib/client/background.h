// A job's stdin and its -o file must outlast the command that was typed, and no daemon may touch
// the share. So each is served by a viewer in a process of its own, which ends when its work does.
#pragma once

#include <string>

#include "lib/base/fd.h"
#include "lib/client/head.h"
#include "lib/client/printer.h"

namespace beo::client {

void feed_in_background(Head& head, uint64_t job);

// Returns a pipe that ends when the file is complete. Before that, it carries any error's text.
[[nodiscard]] Fd copy_in_background(Head& head, uint64_t job, const Fd& file, PrintOptions print);

}  // namespace beo::client
