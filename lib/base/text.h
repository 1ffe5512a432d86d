#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace beo {

// Keeps empty pieces; empty text has none.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);
[[nodiscard]] std::vector<std::string_view> split_words(std::string_view text);
[[nodiscard]] std::string_view trim(std::string_view text);
[[nodiscard]] std::string join(const std::vector<std::string>& parts, std::string_view separator);

[[nodiscard]] std::string first_line(std::string_view text);

// The whole text as a decimal number, or nothing.
[[nodiscard]] std::optional<int64_t> parse_integer(std::string_view text);

// "1 rank", "2 ranks".
[[nodiscard]] std::string count_of(int64_t count, std::string_view noun);

// Valid UTF-8 without control characters or escape sequences: safe in a table.
[[nodiscard]] std::string printable(std::string_view text);

void append_utf8(std::string& text, char32_t point);

// Quoted only as far as a POSIX shell needs it.
[[nodiscard]] std::string shell_quote(std::string_view word);

// The candidate that `word` is most likely a slip for, if any is close.
[[nodiscard]] std::optional<std::string> nearest(std::string_view word,
                                                 const std::vector<std::string>& candidates);

}  // namespace beo
