#pragma once

#include <string_view>

namespace beo {

// `beod enrol` reads one frame with a wire::EnrolRequest. It answers with this line, which sets the
// answer apart from whatever a shell's start-up files print, and a frame with a wire::EnrolReport.
inline constexpr std::string_view enrol_report_marker = "\nbeoctl enrol report\n";

}  // namespace beo
