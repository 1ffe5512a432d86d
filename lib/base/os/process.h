// Processes: starting them, setting this one up, and naming their signals. The calls that start one
// wait for the exec, so a user's program, which may lie on a hung share, must never be given to
// them.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace beo {

struct Spawn {
  std::string program;
  std::vector<std::string> argv;
  std::vector<std::string> environment;  // all of it, as NAME=value
  std::vector<int> descriptors;          // become 0, 1, 2, 3, ...; -1 or none gives /dev/null
  std::string directory = "/";
};

// The child leads a new session, has default signal handling and inherits no other descriptor.
pid_t spawn(const Spawn& request);

// The same, but the program is not the caller's child, and needs no reaping.
void spawn_daemon(const Spawn& request);

// Waits for a child and returns its wait status.
int wait_for(pid_t pid);

// For use between fork and exec: make `descriptors` the child's 0, 1, 2, ... and close the rest.
// The vector is scratch space, because a forked child must not allocate.
void arrange_descriptors(std::vector<int>& descriptors);
void reset_signals();

// The same in three calls, for the child of a daemon that has changed none since `prepare_daemon`,
// and started with every signal at its default.
void reset_daemon_signals();

// A null-terminated view for exec. It lives as long as `words`.
[[nodiscard]] std::vector<char*> exec_array(const std::vector<std::string>& words);

// An environment variable of this process; an empty one counts as unset.
[[nodiscard]] std::optional<std::string> variable(const char* name);

// The NAME=value entries of this process that start with one of the prefixes.
[[nodiscard]] std::vector<std::string> own_variables(const std::vector<std::string>& prefixes);

[[nodiscard]] std::string host_name();

// Changes whenever this machine starts.
[[nodiscard]] std::string boot_id();

// Sheds what a daemon inherits from the shell that happened to start it: the umask, the soft
// limits that would stop it, and death by SIGPIPE or SIGXFSZ.
void prepare_daemon();
void raise_to_hard_limit(int resource);

// Keeps freed buffers for the next use. Otherwise malloc returns each to the kernel, and most of
// the time for bulk output goes to page faults.
void keep_heap_warm();

struct Captured {
  int status = 0;    // as wait gives it
  std::string text;  // stdout and stderr
};

// Runs argv[0], a path, to its end, however long that takes. It dies with the caller.
[[nodiscard]] Captured capture(const std::vector<std::string>& argv,
                               const std::vector<std::string>& environment,
                               size_t most_bytes = 1 << 20);

// "USR1", "sigusr1" or "10".
[[nodiscard]] std::optional<int> parse_signal(std::string_view text);

// "signal 11 (SIGSEGV, Segmentation fault)".
[[nodiscard]] std::string describe_signal(int number);

// "exited with code 3" or "was killed by signal ...", from a wait status.
[[nodiscard]] std::string describe_status(int status);

}  // namespace beo
