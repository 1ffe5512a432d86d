#include "lib/base/error.h"

#include <cerrno>
#include <system_error>
#include <utility>

namespace beo {

Error::Error(const std::string& cause, std::string fix, int code)
    : std::runtime_error(cause), fix_(std::move(fix)), code_(code) {}

std::string Error::render() const {
  std::string text;
  for (const char letter : std::string_view(what())) {
    text += letter;
    if (letter == '\n') text += "  ";
  }
  if (!fix_.empty()) text += "\n  fix:  " + fix_;
  return text;
}

Error usage_error(const std::string& cause, std::string fix) {
  return Error(cause, std::move(fix), exit_code::usage);
}

std::string errno_text(int number) { return std::generic_category().message(number); }

void throw_errno(const std::string& what) {
  const int number = errno;
  throw Error(what + ": " + errno_text(number));
}

}  // namespace beo
