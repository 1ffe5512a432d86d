#include "lib/config/config.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/config/keys.h"
#include "lib/config/mistakes.h"
#include "lib/config/toml_tree.h"
#include "lib/hosts/plain_text.h"

namespace beo {
namespace {

constexpr size_t longest_chain = 100;
constexpr size_t most_members = 1'000'000;  // of all groups together

bool is_group_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_';
  });
}

class GroupReader {
 public:
  GroupReader(const TomlNode& section, const std::string& path) : section_(section), path_(path) {
    // All names are known from the start, so that a slip in one finds the nearest.
    for (const auto& group : section.children) groups_[group.name] = {};
  }

  Groups read() {
    for (const auto& group : section_.children) resolve(group);
    return std::move(groups_);
  }

 private:
  [[nodiscard]] std::string list_of(const TomlNode& group) const {
    if (!is_group_name(group.name)) {
      throw config_error(path_, group.line, "'" + excerpt(group.name) + "' cannot name a group",
                         "use letters, digits, '-' and '_'");
    }
    std::vector<std::string> lists;
    if (read_texts(group, lists)) return join(lists, ",");
    throw config_error(
        path_, group.line,
        fmt::format("groups.{} must be a host list in quotes, or a list of them", group.name),
        fmt::format(R"(write  {} = "node[1-4]")", group.name));
  }

  void enter(const TomlNode& group) {
    const auto earlier = std::ranges::find(chain_, group.name);
    if (earlier != chain_.end()) {
      throw config_error(path_, group.line,
                         fmt::format("group {0} contains itself: @{1} -> @{0}", group.name,
                                     join({earlier, chain_.end()}, " -> @")),
                         "remove one of these references");
    }
    if (chain_.size() == longest_chain) {
      throw config_error(path_, group.line, "groups are nested too deeply", "name hosts directly");
    }
    chain_.push_back(group.name);
  }

  void resolve(const TomlNode& group) {
    if (!groups_[group.name].empty()) return;
    const std::string list = list_of(group);
    enter(group);
    for (const auto item : host_list_items(list)) {
      if (!item.starts_with('@')) continue;
      const auto other = std::ranges::find(section_.children, item.substr(1), &TomlNode::name);
      if (other != section_.children.end()) resolve(*other);
    }
    chain_.pop_back();
    try {
      groups_[group.name] = expand_hosts(list, groups_);
      members_ += groups_[group.name].size();
      if (members_ > most_members)
        throw Error(fmt::format("the groups together pass {} hosts", most_members));
    } catch (const Error& error) {
      throw config_error(path_, group.line,
                         fmt::format("in group {}, {}", group.name, error.what()), error.fix());
    }
  }

  const TomlNode& section_;
  const std::string& path_;
  size_t members_ = 0;
  Groups groups_;                   // empty until resolved
  std::vector<std::string> chain_;  // the groups that wait for the one in hand
};

// Expands the section [groups], in which a group may name others in any order.
Groups read_groups(const TomlNode& section, const std::string& path) {
  return GroupReader(section, path).read();
}

// toml11's time grows with the square of a file's size.
constexpr size_t largest_file = size_t{128} << 10;

constexpr std::string_view system_file = "/etc/beo/beo.toml";

// The line of each key that the file gives, by "section.name".
using GivenKeys = std::map<std::string, int>;

// Reads the names in "/", since even a stat of /mirror blocks if it is a hung mount.
std::vector<std::string> default_share_paths() {
  if (std::ranges::count(list_folder("/"), "mirror") == 0) return {};
  return {"/mirror"};
}

void check_section(const TomlNode& section, const std::string& path) {
  const bool known = section.name == groups_section ||
                     std::ranges::count(config_keys(), section.name, &ConfigKey::section) > 0;
  const bool is_table = section.type == TomlNode::Type::table;
  if (!known) throw is_table ? unknown_section(path, section) : unknown_key(path, "", section);
  if (!is_table) {
    throw config_error(path, section.line, section.name + " must be a section",
                       fmt::format("write  [{}]  on a line of its own", section.name));
  }
}

void read_section(const TomlNode& section, Config& config, GivenKeys& given) {
  const auto keys = config_keys();
  for (const auto& value : section.children) {
    const auto key = std::ranges::find_if(keys, [&](const ConfigKey& candidate) {
      return candidate.section == section.name && candidate.name == value.name;
    });
    if (key == keys.end()) throw unknown_key(config.path, section.name, value);
    if (!key->read(value, config)) throw bad_value(config.path, value.line, *key);
    given[section.name + "." + value.name] = value.line;
  }
}

// A line added at the end of the file lands under [groups], where it would pass for a group.
void refuse_keys_among_groups(const TomlNode& section, const std::string& path) {
  for (const auto& group : section.children) {
    const auto is_meant = [&](const ConfigKey& key) {
      return key.name == group.name && !key.may_name_a_group;
    };
    if (std::ranges::any_of(config_keys(), is_meant))
      throw unknown_key(path, groups_section, group);
  }
}

// A node is down before it is lost. A default yields to a value from the file.
void order_silences(Config& config, const GivenKeys& given) {
  if (config.lost_after >= config.down_after) return;
  if (!given.contains("nodes.lost_after")) {
    config.lost_after = config.down_after;
  } else if (!given.contains("nodes.down_after")) {
    config.down_after = config.lost_after;
  } else {
    throw config_error(
        config.path, given.at("nodes.lost_after"),
        fmt::format("nodes.lost_after ({}) is below nodes.down_after ({})",
                    format_duration(config.lost_after), format_duration(config.down_after)),
        "raise lost_after or lower down_after");
  }
}

std::string find_config() {
  if (const auto named = variable("BEO_CONFIG")) {
    if (file_exists(*named)) return *named;
    throw Error("BEO_CONFIG names " + *named + ", which does not exist",
                "create it, or: unset BEO_CONFIG");
  }
  std::vector<std::string> candidates;
  if (const auto folder = variable("XDG_CONFIG_HOME"); folder && folder->starts_with('/')) {
    candidates.push_back(*folder + "/beo/beo.toml");
  } else if (const auto home = variable("HOME")) {
    candidates.push_back(*home + "/.config/beo/beo.toml");
  }
  candidates.emplace_back(system_file);
  const auto found = std::ranges::find_if(candidates, file_exists);
  return found == candidates.end() ? "" : *found;
}

}  // namespace

Config parse_config(std::string_view text, const std::string& path) {
  const std::string plain = plain_text(text, path);
  const auto parsed = parse_toml(plain);
  if (const auto* const mistake = std::get_if<TomlMistake>(&parsed)) {
    throw syntax_error(path, plain, *mistake);
  }
  Config config{.path = path};
  GivenKeys given;
  for (const auto& section : std::get<TomlNode>(parsed).children) {
    check_section(section, path);
    if (section.name == groups_section) {
      refuse_keys_among_groups(section, path);
      config.groups = read_groups(section, path);
    } else {
      read_section(section, config, given);
    }
  }
  order_silences(config, given);
  if (!given.contains("share.paths")) config.share_paths = default_share_paths();
  return config;
}

Config load_config() {
  const std::string path = find_config();
  Config config = parse_config(path.empty() ? "" : read_file(path, largest_file), path);
  // The package's sample must not undo what a command with BEO_CONFIG has set.
  if (path == system_file && config == parse_config("", path)) config.path.clear();
  return config;
}

}  // namespace beo
