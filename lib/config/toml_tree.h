// TOML as plain values that know their lines. Only toml_tree.cpp includes toml11, which is slow
// to compile and differs between its versions 3 and 4.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace beo {

struct TomlNode {
  enum class Type { table, array, text, integer, boolean, other };

  std::string name;  // empty for the root and for an array's elements
  int line = 0;
  Type type = Type::other;
  std::string text;
  int64_t number = 0;              // also of a boolean
  std::vector<TomlNode> children;  // in the order of the file
};

struct TomlMistake {
  enum class Kind { syntax, repeat, open_bracket, too_deep };

  Kind kind = Kind::syntax;
  int line = 1;
};

// `text` has "\n" line ends.
[[nodiscard]] std::variant<TomlNode, TomlMistake> parse_toml(const std::string& text);

}  // namespace beo
