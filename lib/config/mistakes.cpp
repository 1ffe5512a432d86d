#include "lib/config/mistakes.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "lib/base/text.h"
#include "lib/hosts/plain_text.h"

namespace beo {
namespace {

std::string lower_case(std::string_view text) {
  std::string lower;
  for (const unsigned char letter : text) lower += static_cast<char>(std::tolower(letter));
  return lower;
}

std::string example_of(const ConfigKey& key) {
  return fmt::format("write  {} = {}", key.name, key.example);
}

// The names in one section, or in all if `section` is empty.
std::vector<std::string> key_names(std::string_view section) {
  std::vector<std::string> names;
  for (const auto& key : config_keys()) {
    if (section.empty() || key.section == section) names.emplace_back(key.name);
  }
  return names;
}

const ConfigKey* nearest_key(std::string_view name, std::string_view section = {}) {
  const auto near = nearest(lower_case(name), key_names(section));
  for (const auto& key : config_keys()) {
    if (near == key.name && (section.empty() || key.section == section)) return &key;
  }
  return nullptr;
}

// The right form of what the line seems to attempt.
std::string example_for(std::string_view line) {
  if (line.starts_with('[')) return "write a section like  [nodes]";
  if (line.starts_with(';') || line.starts_with("//")) return "start a comment with #";
  const ConfigKey* const key = nearest_key(line.substr(0, line.find_first_of(" \t=:")));
  return key != nullptr ? example_of(*key) : R"(write a setting like  name = "value")";
}

std::string_view cause_of(TomlMistake::Kind kind, std::string_view line) {
  using Kind = TomlMistake::Kind;
  if (kind == Kind::repeat) return "this was already given further up";
  if (kind == Kind::open_bracket) return "a bracket is not closed";
  if (kind == Kind::too_deep)
    return "this is nested too deeply, or the file has over 500 lists and tables";
  if (std::ranges::count(line, '"') % 2 != 0 || std::ranges::count(line, '\'') % 2 != 0)
    return "this is not valid TOML; perhaps a quote is not closed";
  if (line.starts_with('[') && line.find(']') == line.npos) return "a bracket is not closed";
  if (std::ranges::any_of(line, [](unsigned char byte) { return byte >= 0x80; })) {
    return "this is not valid TOML; it may have curly quotes, a no-break space or a letter that "
           "is not in UTF-8";
  }
  return "this is not valid TOML";
}

}  // namespace

Error config_error(const std::string& path, int line, std::string_view cause, std::string fix) {
  return Error(fmt::format("{}:{}: {}", path, line, cause), std::move(fix));
}

Error syntax_error(const std::string& path, std::string_view text, TomlMistake mistake) {
  const auto lines = split(text, '\n');
  const size_t index = mistake.line - 1;
  const std::string_view line = index < lines.size() ? trim(lines[index]) : "";
  return config_error(
      path, mistake.line, fmt::format("{}\n{}", cause_of(mistake.kind, line), excerpt(line)),
      mistake.kind == TomlMistake::Kind::repeat ? "keep one of the two" : example_for(line));
}

Error bad_value(const std::string& path, int line, const ConfigKey& key) {
  return config_error(path, line,
                      fmt::format("{}.{} must be {}", key.section, key.name, key.wanted),
                      example_of(key));
}

Error unknown_key(const std::string& path, std::string_view section, const TomlNode& key) {
  const std::string cause = section.empty()
                                ? fmt::format("'{}' is outside any section", excerpt(key.name))
                                : fmt::format("[{}] has no key '{}'", section, excerpt(key.name));
  const ConfigKey* near = nearest_key(key.name, section);
  if (const auto* const any = nearest_key(key.name);
      any && (!near || (any->name == key.name && near->name != key.name))) {
    near = any;
  }
  if (near == nullptr) {
    return config_error(path, key.line, cause, "use one of " + join(key_names(section), ", "));
  }
  const std::string place =
      near->section == section ? "" : fmt::format("  under [{}]", near->section);
  return config_error(path, key.line, cause, fmt::format("write  {}{}", near->name, place));
}

Error unknown_section(const std::string& path, const TomlNode& section) {
  std::vector<std::string> names;
  for (const auto& key : config_keys()) {
    if (std::ranges::count(names, key.section) == 0) names.emplace_back(key.section);
  }
  names.emplace_back(groups_section);
  const auto near = nearest(lower_case(section.name), names);
  return config_error(path, section.line,
                      fmt::format("there is no section [{}]", excerpt(section.name)),
                      near ? "write  [" + *near + "]" : "use one of [" + join(names, "], [") + "]");
}

}  // namespace beo
