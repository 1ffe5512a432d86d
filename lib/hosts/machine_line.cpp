#include "lib/hosts/machine_line.h"

#include <fmt/core.h>

#include <cctype>
#include <map>

#include "lib/base/error.h"
#include "lib/base/ipv4.h"
#include "lib/base/text.h"
#include "lib/hosts/plain_text.h"

namespace beo {
namespace {

constexpr int example_count = 4;

using Words = std::vector<std::string>;

// Splits at blanks, except those inside brackets or around an "=".
Words words_of(std::string_view line) {
  Words words;
  bool in_brackets = false;
  for (const auto word : split_words(line)) {
    const bool awaited =
        !words.empty() && words.back().ends_with('=') && word.find('=') == std::string_view::npos;
    if (words.empty() || !(in_brackets || awaited || word.starts_with('='))) words.emplace_back();
    words.back() += word;
    if (const size_t last = word.find_last_of("[]"); last != std::string_view::npos)
      in_brackets = word[last] == '[';
  }
  return words;
}

// The name that this file uses for each spelling of a key.
const std::map<std::string, std::string>& key_names() {
  static const auto names = [] {
    std::map<std::string, std::string> all = {{"user", "user"},      {"username", "user"},
                                              {"user_name", "user"}, {"port", "port"},
                                              {"ifhn", "ifhn"},      {"binding", "binding"}};
    for (const std::string count : {"slots", "cpu", "count"}) {
      all[count] = "slots";
      all["max_" + count] = all[count + "_max"] = "max_slots";
    }
    return all;
  }();
  return names;
}

std::string normal_key(std::string_view key) {
  std::string normal;
  for (const unsigned char letter : key) {
    normal += letter == '-' ? '_' : static_cast<char>(std::tolower(letter));
  }
  return normal;
}

// Where the ":" before a count is. The colons of an IPv6 address are not it.
size_t count_colon(std::string_view word) {
  const size_t host = word.rfind('@') + 1;
  if (is_ipv6(word.substr(host))) return std::string_view::npos;
  const size_t bracket = word.rfind(']');
  return word.find(':', bracket == std::string_view::npos ? host : bracket);
}

class LineParser {
 public:
  LineParser(std::string_view line, std::vector<std::string>& warnings)
      : words_(words_of(line)), warnings_(warnings) {}

  std::vector<MachineEntry> parse() {
    refuse_other_formats();
    const std::string_view first = words_[0];
    const size_t colon = count_colon(first);
    hosts_ = first.substr(0, colon);
    const auto names = expand();
    if (colon != std::string_view::npos) read_colon_count(first.substr(colon + 1));
    for (size_t index = 1; index < words_.size(); ++index) read_word(index);
    settle_counts();
    if (colon + 1 == first.size()) {
      warnings_.push_back("the colon after " + excerpt(hosts_) + " has no count and is ignored");
    }
    std::vector<MachineEntry> entries;
    entries.reserve(names.size());
    for (const auto& name : names) entries.push_back(entry_for(name));
    return entries;
  }

 private:
  // The advice to write the line with `count` words from `index` on replaced.
  [[nodiscard]] std::string corrected(size_t index, const std::string& word,
                                      size_t count = 1) const {
    Words words = words_;
    words.erase(words.begin() + index, words.begin() + index + count);
    if (!word.empty()) words.insert(words.begin() + index, word);
    return "write  " + excerpt(join(words, " "));
  }

  static Error several_hosts(const Words& hosts) {
    return usage_error("this line has more than one host",
                       "write one per line: " + excerpt(join(hosts, "  then  ")));
  }

  void refuse_other_formats() const {
    if (words_[0] == "rank" && words_.size() > 1 &&
        parse_integer(words_[1].substr(0, words_[1].find('=')))) {
      throw usage_error("this looks like an Open MPI rankfile", "write lines like  node1:4");
    }
    if (words_[0][0] == '^' || words_[0][0] == '+') {
      throw usage_error("Open MPI's excluded (^) and relative (+) hosts are not supported",
                        "name only the hosts to use");
    }
    if (words_[0][0] == '@') {
      throw usage_error("a machinefile cannot name a group", "name its hosts, like  node[1-4]");
    }
    const auto items = host_list_items(words_[0]);
    if (items.size() == 2 && parse_integer(items[1]) &&
        count_colon(items[0]) == std::string_view::npos) {
      throw usage_error("a count needs a colon before it",
                        corrected(0, fmt::format("{}:{}", items[0], items[1])));
    }
    if (items.size() > 1) throw several_hosts({items.begin(), items.end()});
  }

  [[nodiscard]] Words expand() const {
    if (hosts_.empty() || hosts_.find('=') != std::string_view::npos) {
      throw usage_error("this line does not start with a host", "write lines like  node1:4");
    }
    return expand_hosts(hosts_);
  }

  // A wrong number is corrected to the digits that it starts with.
  static int likely_count(std::string_view text) {
    const auto count = parse_integer(text.substr(0, text.find_first_not_of("0123456789")));
    return count && *count >= 1 && *count <= max_total_slots ? static_cast<int>(*count)
                                                             : example_count;
  }

  [[nodiscard]] int read_count(std::string_view text, size_t index,
                               const std::string& before) const {
    const auto count = parse_integer(text);
    if (count && *count >= 1 && *count <= max_total_slots) return static_cast<int>(*count);
    throw usage_error(
        fmt::format("'{}' is not a count from 1 to {}", excerpt(text), max_total_slots),
        corrected(index, before + std::to_string(likely_count(text))) +
            (count == 0 ? "  or remove the line" : ""));
  }

  void read_colon_count(std::string_view text) {
    if (!text.empty()) slots_ = read_count(text, 0, std::string(hosts_) + ":");
  }

  void read_word(size_t index) {
    const std::string_view word = words_[index];
    const size_t equals = word.find('=');
    if (equals == std::string_view::npos) throw stray_word(index);
    const std::string_view key = word.substr(0, equals);
    const std::string_view value = word.substr(equals + 1);
    const auto known = key_names().find(normal_key(key));
    if (known == key_names().end()) throw unknown_key(index, key, value);
    const std::string& name = known->second;
    if (name == "slots" && slots_) {
      throw usage_error("this line has two counts", corrected(index, ""));
    }
    if (!places_.emplace(name, index).second) {
      throw usage_error("this line gives " + name + " twice", corrected(index, ""));
    }
    read_setting(index, name, value);
  }

  void read_setting(size_t index, const std::string& name, std::string_view value) {
    if (name == "slots") {
      slots_ = read_count(value, index, "slots=");
    } else if (name == "max_slots") {
      entry_.max_slots = read_count(value, index, "max_slots=");
    } else if (name == "port") {
      const auto port = parse_integer(value);
      if (!port || *port < 1 || *port > 65535) {
        throw usage_error("'" + excerpt(value) + "' is not a port", corrected(index, "port=22"));
      }
      entry_.port = static_cast<int>(*port);
    } else if (name == "user") {
      if (!is_user_name(value)) {
        throw usage_error("'" + excerpt(value) + "' is not a user name",
                          corrected(index, "user=NAME"));
      }
      entry_.user = value;
    } else if (name == "binding") {
      if (value.empty() || printable(value) != value) {
        throw usage_error("the binding has no usable value", corrected(index, "binding=core"));
      }
      (void)parse_user_binding(value);
      entry_.binding = value;
    } else {
      warnings_.emplace_back(
          "ifhn is obsolete and is ignored; to choose MPI's network, set subnet under [network] "
          "in beo.toml");
    }
  }

  [[nodiscard]] Error unknown_key(size_t index, std::string_view key,
                                  std::string_view value) const {
    const auto near = nearest(normal_key(key), {"slots", "max_slots", "user", "username", "port",
                                                "binding", "cpu", "count"});
    return usage_error(
        fmt::format("'{}' is none of the keys slots, max_slots, user, port and binding",
                    excerpt(key)),
        corrected(index, near ? fmt::format("{}={}", *near, value) : ""));
  }

  // Guesses what was meant by a word that is no key=value.
  [[nodiscard]] Error stray_word(size_t index) const {
    const std::string& word = words_[index];
    const std::string next = index + 1 < words_.size() ? words_[index + 1] : "";
    const size_t colon = word.find(':');
    if (key_names().contains(normal_key(word.substr(0, colon)))) {  // "slots 4", "slots:4"
      const bool joined = colon != std::string_view::npos && colon + 1 < word.size();
      const std::string value = joined ? word.substr(colon + 1) : next.empty() ? "VALUE" : next;
      return usage_error(
          "a key needs an = before its value",
          corrected(index, word.substr(0, colon) + "=" + value, joined || next.empty() ? 1 : 2));
    }
    const bool lone_colon = word == ":" && !next.empty();
    const std::string count = lone_colon ? next : word.substr(colon == 0 ? 1 : 0);
    if (parse_integer(count) && slots_) {
      return usage_error("this line has two counts", corrected(index, "", lone_colon ? 2 : 1));
    }
    if (index == 1 && parse_integer(count)) {
      return usage_error("a count follows its host after a colon, with no blank",
                         corrected(0, fmt::format("{}:{}", hosts_, count), lone_colon ? 3 : 2));
    }
    if (index == 1 && (parse_subnet(words_[0]) || is_ipv6(words_[0])) && !parse_subnet(word)) {
      return usage_error("this looks like /etc/hosts, not like a machinefile",
                         "give the name or the address alone: write  " + excerpt(word));
    }
    if (index == 1) return several_hosts(words_);
    return usage_error("'" + excerpt(word) + "' is not of the form key=value",
                       corrected(index, ""));
  }

  void settle_counts() {
    entry_.counted = slots_ || entry_.max_slots;
    entry_.slots = slots_.value_or(entry_.max_slots.value_or(1));
    if (entry_.max_slots && *entry_.max_slots < entry_.slots) {
      throw usage_error(
          fmt::format("max_slots is {}, below the {} slots", *entry_.max_slots, entry_.slots),
          corrected(places_.at("max_slots"), fmt::format("max_slots={}", entry_.slots)));
    }
  }

  [[nodiscard]] MachineEntry entry_for(const std::string& name) const {
    MachineEntry entry = entry_;
    const size_t at = name.rfind('@');
    entry.host = name.substr(at + 1);
    if (at != std::string_view::npos) entry.user = name.substr(0, at);
    if (!entry_.user.empty() && entry.user != entry_.user) {
      throw usage_error("this line names two users", corrected(places_.at("user"), ""));
    }
    return entry;
  }

  Words words_;
  std::vector<std::string>& warnings_;
  std::string_view hosts_;  // the first word without its count
  std::optional<int> slots_;
  std::map<std::string, size_t> places_;  // the word in which each key was given
  MachineEntry entry_;                    // what the line's hosts have in common
};

}  // namespace

std::vector<MachineEntry> parse_machine_line(std::string_view line,
                                             std::vector<std::string>& warnings) {
  return LineParser(line, warnings).parse();
}

}  // namespace beo
