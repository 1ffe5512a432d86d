#include "lib/config/toml_tree.h"

#include <algorithm>
#include <sstream>
#include <toml.hpp>
#include <tuple>

#include "lib/base/text.h"

namespace beo {
namespace {

using Kind = TomlMistake::Kind;

#if TOML11_VERSION_MAJOR >= 4
using TomlValue = toml::value;
TomlValue read_toml(std::istream& stream) { return toml::parse(stream, "beo.toml"); }
int line_of(const TomlValue& value) {
  return static_cast<int>(value.location().first_line_number());
}
#else
// toml11 3 takes the last element of the empty array in "a = []" followed by "a.b = 1".
template <typename Value>
struct CheckedArray : std::vector<Value> {
  using std::vector<Value>::vector;
  Value& back() {
    if (this->empty()) this->emplace_back();  // which is no table, and so is refused
    return std::vector<Value>::back();
  }
};
using TomlValue = toml::basic_value<toml::discard_comments, std::unordered_map, CheckedArray>;
TomlValue read_toml(std::istream& stream) {
  return toml::parse<toml::discard_comments, std::unordered_map, CheckedArray>(stream, "beo.toml");
}
int line_of(const TomlValue& value) { return static_cast<int>(value.location().line()); }
#endif

// printable() puts a "?" for each byte that is not UTF-8.
bool is_utf8(std::string_view text) {
  return std::ranges::count(printable(text), '?') == std::ranges::count(text, '?');
}

// The exception's own location is often the file's start in version 3, and gone in version 4.
// The message of both quotes the lines concerned, as " 12 | text".
TomlMistake mistake_in(std::string_view message, int last_line) {
  const std::string title = first_line(message);
  std::vector<int> lines;
  for (const auto line : split(message, '\n')) {
    if (const auto number = parse_integer(trim(line.substr(0, line.find('|')))))
      lines.push_back(static_cast<int>(*number));
  }
  if (lines.empty()) return {};
  const bool runs_on = title.find("missing") != title.npos || std::ranges::max(lines) > last_line;
  if (runs_on && title.find("array") != title.npos)
    return {Kind::open_bracket, std::ranges::min(lines)};
  return {title.find("already") != title.npos ? Kind::repeat : Kind::syntax,
          std::ranges::max(lines)};
}

TomlNode convert(const TomlValue& value, std::string name) {
  TomlNode node{.name = std::move(name), .line = line_of(value)};
  if (value.is_table()) {
    node.type = TomlNode::Type::table;
    for (const auto& [key, child] : value.as_table()) node.children.push_back(convert(child, key));
    std::ranges::sort(node.children, {},
                      [](const TomlNode& child) { return std::tie(child.line, child.name); });
  } else if (value.is_array()) {
    node.type = TomlNode::Type::array;
    for (const auto& child : value.as_array()) node.children.push_back(convert(child, ""));
  } else if (value.is_string()) {
    node.type = TomlNode::Type::text;
    node.text = toml::get<std::string>(value);
  } else if (value.is_integer()) {
    node.type = TomlNode::Type::integer;
    node.number = value.as_integer();
  } else if (value.is_boolean()) {
    node.type = TomlNode::Type::boolean;
    node.number = value.as_boolean() ? 1 : 0;
  }
  return node;
}

}  // namespace

// toml11 crashes on a string that is not UTF-8, and has no limit on the depth of its recursion.
// That cannot be deeper than the file has brackets, or a line has dots.
std::variant<TomlNode, TomlMistake> parse_toml(const std::string& text) {
  constexpr int most_brackets = 500;
  constexpr int most_dots = 2000;
  std::stringstream stream;
  int number = 0;
  int brackets = 0;
  for (std::string_view line : split(text, '\n')) {
    ++number;
    // A comment may be in any encoding.
    for (int tries = 0; tries < 8 && !is_utf8(line); ++tries)
      line = line.substr(0, line.rfind('#'));
    if (!is_utf8(line)) return TomlMistake{Kind::syntax, number};
    unsigned char before = ' ';
    for (const char letter : line) {  // not those of node[1-3]
      if ((letter == '[' || letter == '{') && std::isalnum(before) == 0) ++brackets;
      before = letter;
    }
    if (brackets > most_brackets || std::ranges::count(line, '.') > most_dots)
      return TomlMistake{Kind::too_deep, number};
    stream << line << '\n';
  }
  try {
    return convert(read_toml(stream), "");
  } catch (const std::exception& error) {
    return mistake_in(error.what(), number);
  }
}

}  // namespace beo
