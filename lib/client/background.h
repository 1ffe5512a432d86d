// A job's stdin and its -o file must outlast the command that was typed, and no daemon may touch
// the share. So each is served by a viewer in a process of its own, which ends when its work does.
#pragma once

#include "lib/base/fd.h"
#include "lib/client/head.h"

namespace beo::client {

// With `own_position`, a file is read without moving the caller's place in it. Returns a pipe that
// ends when the process does.
[[nodiscard]] Fd feed_in_background(Head& head, uint64_t job, bool own_position);

void copy_in_background(Head& head, uint64_t job, const Fd& file, bool label);

// Returns early if a signal is caught.
void await_end(const Fd& pipe);

}  // namespace beo::client
