#include "lib/pmi/pmi1_reader.h"

#include <fmt/core.h>

#include "lib/base/error.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/pmi/limits.h"

namespace beo::pmi {
namespace {

Error malformed(std::string_view line) {
  constexpr size_t shown = 60;
  return Error(fmt::format("sent a malformed PMI request: \"{}{}\"",
                           printable(line.substr(0, shown)), line.size() > shown ? "..." : ""));
}

// Clients quote nothing. So these two take the rest of the line, and any other value runs up to
// the next word that has an '=' in it.
size_t end_of_value(std::string_view key, std::string_view rest) {
  if (key == "value" || key == "message") return rest.size();
  const size_t blank = rest.find(' ');
  const size_t equals = rest.find('=', blank);
  return equals == rest.npos ? rest.size() : rest.rfind(' ', equals);
}

Command parse_line(std::string_view line) {
  if (!line.starts_with("cmd=")) throw malformed(line);
  Command command;
  for (std::string_view rest = trim(line); !rest.empty();) {
    const std::string_view key = rest.substr(0, rest.find('='));
    rest.remove_prefix(key.size() + 1);
    const size_t end = end_of_value(key, rest);
    command.fields.set(key, trim(rest.substr(0, end)));
    rest = trim(rest.substr(end));
  }
  command.name = command.fields.text("cmd");
  return command;
}

}  // namespace

void Fields::set(std::string_view key, std::string_view value) { values_.emplace(key, value); }

std::optional<std::string_view> Fields::find(std::string_view key) const {
  const auto found = values_.find(key);
  return found == values_.end() ? std::nullopt : std::optional<std::string_view>(found->second);
}

std::string Fields::text(std::string_view key) const {
  if (const auto value = find(key)) return std::string(*value);
  throw Error(fmt::format("sent a PMI request that lacks its {}", key));
}

int64_t Fields::number(std::string_view key, int64_t least, int64_t most) const {
  const auto value = parse_integer(text(key));
  if (value && *value >= least && *value <= most) return *value;
  throw Error(
      fmt::format("sent a PMI request whose {} is not a number from {} to {}", key, least, most));
}

std::optional<Command> Pmi1Reader::next() {
  for (;;) {
    const size_t end = unread_.find('\n');
    if (spawn_bytes_ + std::min(end, unread_.size()) > largest_command)
      throw Error("sent a PMI request of more than " + format_size(largest_command));
    if (end == std::string::npos) return std::nullopt;
    const std::string line = unread_.substr(0, end);
    unread_.erase(0, end + 1);
    if (!spawn_ && line != "mcmd=spawn") return parse_line(line);
    if (auto whole = add_to_spawn(line)) return whole;
  }
}

std::optional<Command> Pmi1Reader::add_to_spawn(std::string_view line) {
  spawn_bytes_ += line.size() + 1;
  if (!is_in_program_) {
    if (line != "mcmd=spawn") throw malformed(line);
    if (!spawn_) spawn_ = Command{"spawn"};
    spawn_->programs.emplace_back();
    is_in_program_ = true;
    return std::nullopt;
  }
  Fields& program = spawn_->programs.back();
  if (line != "endcmd") {
    const size_t equals = line.find('=');
    if (equals == line.npos) throw malformed(line);
    program.set(line.substr(0, equals), line.substr(equals + 1));
    return std::nullopt;
  }
  is_in_program_ = false;
  if (std::ssize(spawn_->programs) < program.number("totspawns", 1, INT32_MAX)) return std::nullopt;
  spawn_bytes_ = 0;
  return std::exchange(spawn_, std::nullopt);
}

}  // namespace beo::pmi
