#pragma once

#include <string_view>

namespace beo {

// The only command that the login shell sees; bash, csh and fish all read it alike. It runs the
// script at the start of its input and leaves the rest of the input to that script.
inline constexpr const char* script_runner =
    R"sh(/bin/sh -c 'read -r size && eval "$(dd bs=1 count="$size" 2>/dev/null)"')sh";

// `beod enrol` reads one frame with a wire::EnrolRequest. It answers with this line, which sets the
// answer apart from whatever a shell's start-up files print, and a frame with a wire::EnrolReport.
inline constexpr std::string_view enrol_report_marker = "\nbeoctl enrol report\n";

}  // namespace beo
