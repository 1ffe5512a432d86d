// Part of every installed program under `./dev sanitize`. Daemons clear their environment and have
// no stderr, so the options are built in, and reports go to a file that the tests look for.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" const char* __asan_default_options() { return "log_path=/var/tmp/beoctl-sanitizer"; }

extern "C" const char* __ubsan_default_options() {
  return "log_path=/var/tmp/beoctl-sanitizer:print_stacktrace=1";
}
// NOLINTEND(bugprone-reserved-identifier)
