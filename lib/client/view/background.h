// Viewers in a process of their own, for the work that must outlast the command that was typed.
// Each ends when its work does.
#pragma once

#include <filesystem>

#include "lib/client/head.h"

namespace beo::client {

// Whether that absolute path is a regular file, or would become one.
[[nodiscard]] bool names_a_plain_file(const std::filesystem::path& path);

// Hands stdin over to the head, without moving the caller's place in a file. If it `waits`, it
// returns when the head has all that it can take for now.
void feed_in_background(Head& head, uint64_t job, bool waits);

// For an -o that the head cannot open by name: a pipe, a device, or a file on another machine.
// A regular file is opened when the ranks start.
void copy_in_background(Head& head, uint64_t job, const std::string& path, bool label);

}  // namespace beo::client
