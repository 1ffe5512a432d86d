// Machinefiles and configuration files are written by hand, in any editor on any system.
#pragma once

#include <string>
#include <string_view>

namespace beo {

// The file as UTF-8 with "\n" line ends and no byte-order mark. Reads UTF-16 that has the mark.
// Throws a usage error that names `source` if the bytes are not text.
[[nodiscard]] std::string plain_text(std::string_view bytes, const std::string& source);

// Text from such a file, safe and short enough to quote in a message.
[[nodiscard]] std::string excerpt(std::string_view text);

}  // namespace beo
