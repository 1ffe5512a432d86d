// Cuts what a rank writes to its PMI-1 socket into commands. A command is one line of key=value
// words that starts with "cmd=". Only a spawn differs: it has one key=value on each line, from
// "mcmd=spawn" to "endcmd", and that once for each of its programs.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace beo::pmi {

// Missing and malformed fields throw, with words that complete "rank 3 on node2 ...".
class Fields {
 public:
  void set(std::string_view key, std::string_view value);

  [[nodiscard]] std::optional<std::string_view> find(std::string_view key) const;
  [[nodiscard]] std::string text(std::string_view key) const;
  [[nodiscard]] int64_t number(std::string_view key, int64_t least, int64_t most) const;

 private:
  std::map<std::string, std::string, std::less<>> values_;
};

struct Command {
  std::string name;
  Fields fields;
  std::vector<Fields> programs;  // of a spawn
};

class Pmi1Reader {
 public:
  void feed(std::string_view bytes) { unread_ += bytes; }

  // Nothing until a command is whole. Throws on one that is malformed or too large.
  [[nodiscard]] std::optional<Command> next();

 private:
  [[nodiscard]] std::optional<Command> add_to_spawn(std::string_view line);

  std::string unread_;
  std::optional<Command> spawn_;  // being read
  bool is_in_program_ = false;
  size_t spawn_bytes_ = 0;
};

}  // namespace beo::pmi
