// The one way to fail. An error is written for the user at the place that knows the cause, and
// travels unchanged, also across sockets, to the main() that prints it.
#pragma once

#include <stdexcept>
#include <string>

namespace beo {

// The exit codes of docs/scripting.md.
namespace exit_code {
inline constexpr int failure = 1;
inline constexpr int usage = 2;
inline constexpr int detached = 75;
inline constexpr int timeout = 124;
inline constexpr int refused = 125;
inline constexpr int not_executable = 126;
inline constexpr int not_found = 127;
inline constexpr int signal_base = 128;
inline constexpr int cancelled = 130;
}  // namespace exit_code

class Error : public std::runtime_error {
 public:
  // `cause` may have several lines. `fix` is the next thing to type or do.
  explicit Error(const std::string& cause, std::string fix = {}, int code = exit_code::failure);

  [[nodiscard]] const std::string& fix() const { return fix_; }
  [[nodiscard]] int code() const { return code_; }

  // The cause, its further lines indented, then "  fix:  ...". No final newline.
  [[nodiscard]] std::string render() const;

 private:
  std::string fix_;
  int code_;
};

[[nodiscard]] Error usage_error(const std::string& cause, std::string fix = {});

[[nodiscard]] std::string errno_text(int number);

// Throws "<what>: <the text of errno>".
[[noreturn]] void throw_errno(const std::string& what);

}  // namespace beo
