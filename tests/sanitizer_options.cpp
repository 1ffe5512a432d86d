// Part of every installed program under `./dev sanitize`. Daemons clear their environment and have
// no stderr, so the options are built in, and reports go to a file that the tests look for.
#include <cerrno>
#include <cstring>

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" const char* __asan_default_options() { return "log_path=/var/tmp/beoctl-sanitizer"; }

extern "C" const char* __ubsan_default_options() {
  return "log_path=/var/tmp/beoctl-sanitizer:print_stacktrace=1";
}

// The MPI libraries that it loads leak.
extern "C" int __lsan_is_turned_off() {
  return strcmp(program_invocation_short_name, "beo-trial") == 0 ? 1 : 0;
}
// NOLINTEND(bugprone-reserved-identifier)
