#include "lib/hosts/plain_text.h"

#include <iconv.h>
#include <algorithm>

#include "lib/base/error.h"
#include "lib/base/text.h"

namespace beo {
namespace {

constexpr std::string_view utf8_mark = "\xef\xbb\xbf";

std::string from_utf16(std::string bytes, const std::string& source) {
  std::string text(2 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<intptr_t>(converter) == -1) throw_errno("cannot read UTF-16 in " + source);
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left != 0) throw usage_error(source + " is broken UTF-16", "save it as UTF-8 text");
  text.resize(text.size() - out_left);
  return text;
}

}  // namespace

std::string plain_text(std::string_view bytes, const std::string& source) {
  const bool is_utf16 = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
  const std::string decoded =
      is_utf16 ? from_utf16(std::string(bytes), source) : std::string(bytes);
  std::string_view rest = decoded;
  if (rest.ends_with('\x1a')) rest.remove_suffix(1);  // DOS's end of file
  if (std::ranges::any_of(rest, [](unsigned char byte) { return byte < '\a'; })) {
    throw usage_error(source + " is not a text file, or is UTF-16 without a byte-order mark",
                      "check the name, or save it as UTF-8 text");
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
