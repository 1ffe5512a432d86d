// A step is a subreaper, so whatever a job starts stays below it, however it forks or detaches.
// Signalling only our own children, and the groups they lead, is free of races: a child's pid
// cannot be reused until we reap it. When a child dies, its children become ours.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace beo::step {

[[nodiscard]] std::vector<pid_t> children();

// A rank and its orphans: those in its session, and those that have inherited its mark.
[[nodiscard]] std::vector<pid_t> children_of_session(pid_t session, uint64_t mark);
void set_mark(uint64_t mark);

[[nodiscard]] std::vector<pid_t> with_descendants(std::vector<pid_t> family);

// "`sleep` and 2 more".
[[nodiscard]] std::string name_processes(const std::vector<pid_t>& pids);

// A helper of the step, or a client in the background.
[[nodiscard]] bool is_of_beoctl(pid_t pid);

// Zero if there is no such process.
[[nodiscard]] pid_t parent_of_process(pid_t pid);

// Signals the child's whole process group, if it leads one.
void signal_child(pid_t child, int signal);

// Signals the child if it handles that signal, or else the nearest of its descendants that do: a
// wrapper script must not die of a signal meant for its program. With none, it signals the child.
void signal_handlers(pid_t child, int signal);

// "process 812 (python) is stuck in the kernel", for the children that outlived SIGKILL.
[[nodiscard]] std::string describe_children();

// Kills every descendant, and returns when there is none.
void kill_descendants();

// For a step whose keeper and worker were both killed: finds this user's processes by the variable
// that marks them. Reading a process's environment can hang, so this runs in a process of its own.
void kill_marked(const std::string& token);

}  // namespace beo::step
