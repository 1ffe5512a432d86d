#include "lib/enrol/scripts.h"

#include <fmt/core.h>

#include "lib/base/text.h"
#include "lib/state/places.h"

namespace beo {
namespace {

// The agent will have no LD_ variables, so the trial of its program must have none.
constexpr std::string_view preamble = R"sh(
unset LD_LIBRARY_PATH LD_PRELOAD
export LC_ALL=C
umask 077
users_path=$PATH
PATH=/usr/bin:/bin:$PATH
fact() { printf '\nbeoctl-fact %s %s\n' "$1" "$2"; }
)sh";

constexpr std::string_view survey = R"sh(
fact boot "$(cat /proc/sys/kernel/random/boot_id)"
fact elf "$(od -An -v -tu1 -N20 /bin/sh | tr '\n' ' ')"
fact glibc "$(getconf GNU_LIBC_VERSION 2>/dev/null)"
fact ssh "$SSH_CONNECTION"
fact mpi "$(/sbin/ldconfig -p 2>/dev/null | grep -c -E 'libmpi(ch)?[.]so')"
fact mpiexec "$(PATH=$users_path; command -v mpiexec)"
)sh";

// In the order of least harm: the home comes last because it may be the share.
constexpr std::string_view staging = R"sh(
stage= full=
trap '[ -z "$stage" ] || rm -rf "$stage"' EXIT
trap 'exit 1' HUP INT TERM PIPE
for place in /var/tmp /var/lib/beo /tmp /dev/shm "$XDG_RUNTIME_DIR" "$XDG_STATE_HOME" "$HOME"; do
  [ -d "$place" ] && [ -w "$place" ] || continue
  free=$(df -Pk "$place" 2>/dev/null | { read -r _; read -r _ _ _ free _; echo "$free"; })
  if [ "$free" -lt "$kilobytes" ] 2>/dev/null; then full=${full:-$place}; continue; fi
  stage=$(mktemp -d "$place/beo-upload.XXXXXX" 2>/dev/null) || continue
  { echo '#!/bin/sh' >"$stage/.try" && chmod 700 "$stage/.try" && "$stage/.try"; } 2>/dev/null && break
  rm -rf "$stage"
  stage=
done
if [ -z "$stage" ]; then
  if [ -n "$full" ]; then fact full "$full"; else fact noexec yes; fi
  exit 1
fi
rm "$stage/.try"
receive() {
  : >"$stage/$1" && chmod 700 "$stage/$1" || exit 1
  [ "$2" = 0 ] || dd of="$stage/$1" bs="$2" count=1 iflag=fullblock status=none || exit 1
}
)sh";

}  // namespace

std::string runner_input(const std::string& script) {
  return fmt::format("{}\n{}{}", preamble.size() + script.size(), preamble, script);
}

std::string fact(std::string_view output, std::string_view name) {
  const std::string start = fmt::format("\nbeoctl-fact {} ", name);
  const size_t found = output.rfind(start);
  if (found == std::string_view::npos) return {};
  return first_line(output.substr(found + start.size()));
}

std::string survey_script(const Kit& kit) {
  std::string complete = "[ -O . ]";
  for (const auto& file : kit.files) {
    complete += " && [ -x " + shell_quote("programs/" + kit.hash + "/" + file.name) + " ]";
  }
  return fmt::format(
      "{}for root in {}; do\n"
      "  if cd -P \"$root\" 2>/dev/null && {}; then fact kit \"$root\"; break; fi\n"
      "done\n",
      survey, shell_places, complete);
}

std::string upload_script(const Kit& kit) {
  size_t kilobytes = 64;
  std::string receipts;
  for (const auto& file : kit.files) {
    kilobytes += file.content.size() / 1024 + 4;
    receipts += fmt::format("receive {} {}\n", shell_quote(file.name), file.content.size());
  }
  return fmt::format("kilobytes={}{}{}\"$stage/beod\" enrol\n", kilobytes, staging, receipts);
}

std::string rerun_script(const Kit& kit, const std::string& root) {
  return fmt::format("cd -P {} && [ -O . ] && programs/{}/beod enrol\n", shell_quote(root),
                     kit.hash);
}

}  // namespace beo
