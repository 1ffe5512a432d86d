#include "lib/config/toml_tree.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <sstream>
#include <toml.hpp>
#include <tuple>

#include "lib/base/text.h"

namespace beo {
namespace {

using Kind = TomlMistake::Kind;

constexpr size_t deepest = 8;

// The length of the string that starts `text`, with its quotes, or std::string::npos if it never
// ends.
size_t string_length(std::string_view text) {
  const bool multiline = text.starts_with(R"(""")") || text.starts_with("'''");
  const std::string_view quote = text.substr(0, multiline ? 3 : 1);
  for (size_t at = quote.size(); at < text.size() && (multiline || text[at] != '\n'); ++at) {
    if (text.substr(at).starts_with(quote)) {
      return multiline ? std::min(text.find_first_not_of(quote[0], at), text.size()) : at + 1;
    }
    if (text[at] == '\\' && quote[0] == '"') ++at;
  }
  return std::string::npos;
}

// toml11 3.7 crashes on "a = []" followed by "a.b = 1". So it never sees an empty array: each gets
// a filler, which convert() drops.
void fill_empty_array(std::string& kept) {
  const size_t last = kept.find_last_not_of(" \t\n");
  if (last != std::string::npos && kept[last] == '[') kept += "+nan";
}

bool is_filler(const toml::value& value) {
  return value.is_floating() && std::isnan(value.as_floating());
}

// printable() puts a "?" for each byte that is not UTF-8.
bool is_utf8(std::string_view text) {
  return std::ranges::count(printable(text), '?') == std::ranges::count(text, '?');
}

// Finds what toml11 would crash on (deep nesting, broken UTF-8 in a string) or blame on a later
// line (a bracket left open). Drops the comments, which may be in any encoding, and keeps the rest
// in `kept`.
std::optional<TomlMistake> screen(std::string_view text, std::string& kept) {
  int line = 1;
  std::vector<int> open_brackets;
  size_t dots = 0;  // each in a key is a level as well
  while (!text.empty()) {
    const char letter = text[0];
    if (letter == '#') {
      text.remove_prefix(std::min(text.find('\n'), text.size()));
      continue;
    }
    const size_t length = letter == '"' || letter == '\'' ? string_length(text) : 1;
    if (length == std::string::npos) return TomlMistake{Kind::open_quote, line};
    if (letter == '[' || letter == '{') open_brackets.push_back(line);
    if ((letter == ']' || letter == '}') && !open_brackets.empty()) open_brackets.pop_back();
    if (letter == '.') ++dots;
    if (letter == '\n' || letter == ',') dots = 0;
    if (open_brackets.size() > deepest || dots > deepest) return TomlMistake{Kind::too_deep, line};
    const std::string_view token = text.substr(0, length);
    if (!is_utf8(token)) return TomlMistake{Kind::syntax, line};
    line += static_cast<int>(std::ranges::count(token, '\n'));
    if (letter == ']') fill_empty_array(kept);
    kept += token;
    text.remove_prefix(length);
  }
  if (!open_brackets.empty()) return TomlMistake{Kind::open_bracket, open_brackets.front()};
  return std::nullopt;
}

// The exception's own location is often the file's start in version 3, and gone in version 4.
// The message of both quotes the lines concerned, as " 12 | text".
TomlMistake mistake_in(std::string_view message) {
  const auto lines = split(message, '\n');
  TomlMistake mistake;
  for (const auto line : lines) {
    const auto number = parse_integer(trim(line.substr(0, line.find('|'))));
    if (number) mistake.line = std::max(mistake.line, static_cast<int>(*number));
  }
  if (!lines.empty() && lines[0].find("already") != std::string::npos) mistake.kind = Kind::repeat;
  return mistake;
}

TomlNode convert(const toml::value& value, std::string name) {
  TomlNode node{.name = std::move(name)};
#if defined(TOML11_VERSION_MAJOR) && TOML11_VERSION_MAJOR >= 4
  node.line = static_cast<int>(value.location().first_line_number());
#else
  node.line = static_cast<int>(value.location().line());
#endif
  if (value.is_table()) {
    node.type = TomlNode::Type::table;
    for (const auto& [key, child] : value.as_table()) node.children.push_back(convert(child, key));
    std::ranges::sort(node.children, {},
                      [](const TomlNode& child) { return std::tie(child.line, child.name); });
  } else if (value.is_array()) {
    node.type = TomlNode::Type::array;
    for (const auto& child : value.as_array()) {
      if (!is_filler(child)) node.children.push_back(convert(child, ""));
    }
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

std::variant<TomlNode, TomlMistake> parse_toml(const std::string& text) {
  std::string kept;
  if (const auto mistake = screen(text, kept)) return *mistake;
  std::istringstream stream(kept + "\n");
  try {
    return convert(toml::parse(stream, "beo.toml"), "");
  } catch (const std::exception& error) {
    return mistake_in(error.what());
  }
}

}  // namespace beo
