#include "lib/hosts/plain_text.h"

#include <algorithm>

#include "lib/base/error.h"
#include "lib/base/text.h"

namespace beo {
namespace {

constexpr std::string_view utf8_mark = "\xef\xbb\xbf";

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](size_t at) -> char32_t {
    if (at + 1 >= bytes.size()) return 0;
    const auto first = static_cast<unsigned char>(bytes[at]);
    const auto second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? first << 8 | second : second << 8 | first;
  };
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 2) {
    char32_t point = unit(at);
    if (point >> 10 == 0x36 && unit(at + 2) >> 10 == 0x37) {  // a surrogate pair
      at += 2;
      point = 0x10000 + ((point & 0x3ff) << 10 | (unit(at) & 0x3ff));
    }
    append_utf8(text, point);
  }
  return text;
}

// Without a mark, UTF-16 shows in the zero beside its first letter, which is ASCII in these files.
std::string decode(std::string_view bytes) {
  if (bytes.size() < 2) return std::string(bytes);
  if (bytes.starts_with("\xfe\xff") || bytes[0] == '\0') return from_utf16(bytes, true);
  if (bytes.starts_with("\xff\xfe") || bytes[1] == '\0') return from_utf16(bytes, false);
  return std::string(bytes);
}

}  // namespace

std::string plain_text(std::string_view bytes, const std::string& source) {
  const std::string decoded = decode(bytes);
  std::string_view rest = decoded;
  if (rest.ends_with('\x1a')) rest.remove_suffix(1);  // DOS's end of file
  if (std::ranges::any_of(rest, [](unsigned char byte) { return byte < '\a'; })) {
    throw usage_error(source + " is not a text file", "check the name, or save it as UTF-8 text");
  }
  std::string text;
  while (!rest.empty()) {
    if (rest.starts_with(utf8_mark)) {  // also further down, where files were joined with cat
      rest.remove_prefix(utf8_mark.size());
      continue;
    }
    text += rest[0] == '\r' ? '\n' : rest[0];
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : 1);
  }
  return text;
}

std::string excerpt(std::string_view text) {
  constexpr size_t longest = 100;
  return printable(text.substr(0, longest)) + (text.size() > longest ? "..." : "");
}

}  // namespace beo
