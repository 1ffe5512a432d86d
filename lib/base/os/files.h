#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/os/fd.h"

namespace beo {

inline constexpr size_t default_file_limit = size_t{64} << 20;

// Adds O_CLOEXEC. Throws with the path and the cause.
[[nodiscard]] Fd open_file(const std::string& path, int flags, mode_t mode = 0600);

[[nodiscard]] std::string read_file(const std::string& path, size_t limit = default_file_limit);

// For files that may be absent, such as those of /proc and /sys.
[[nodiscard]] std::optional<std::string> try_read_file(const std::string& path);

// Without the white space around it; empty if the file is absent.
[[nodiscard]] std::string read_value(const std::string& path);

// Readers see the old content or the new, also after a power cut.
void replace_file(const std::string& path, std::string_view content, mode_t mode = 0600);

[[nodiscard]] bool file_exists(const std::string& path);

// A regular file that this user may execute.
[[nodiscard]] bool is_runnable(const std::string& path);

// Finds a program as execvp would. `path` is a list of folders, as in PATH.
[[nodiscard]] std::optional<std::string> search_path(const std::string& name,
                                                     const std::string& path);

// Creates the folder and those above it, for the owner alone.
void make_folders(const std::string& path);

// The names in a folder, sorted; none if it cannot be read.
[[nodiscard]] std::vector<std::string> list_folder(const std::string& path);

// Removes a file or a whole folder, as far as it can.
void remove_tree(const std::string& path);

// What an ordinary user may still write to the file system that holds `path`.
[[nodiscard]] uint64_t free_bytes(const std::string& path);
[[nodiscard]] uint64_t capacity_bytes(const std::string& path);

[[nodiscard]] std::string parent_of(const std::string& path);

// The same, but "." for a bare name.
[[nodiscard]] std::string folder_of(const std::string& path);

// The last name in a path, with or without slashes after it.
[[nodiscard]] std::string name_of(std::string_view path);

// The folder that holds the running program.
[[nodiscard]] std::string own_folder();

// 0 if it is absent.
[[nodiscard]] uint64_t file_bytes(const std::string& path);

// Creates an empty file, unless there is one. False if it cannot.
bool touch(const std::string& path);

}  // namespace beo
