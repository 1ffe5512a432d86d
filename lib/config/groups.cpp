#include "lib/config/groups.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "lib/base/text.h"
#include "lib/config/keys.h"
#include "lib/config/mistakes.h"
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

}  // namespace

Groups read_groups(const TomlNode& section, const std::string& path) {
  return GroupReader(section, path).read();
}

}  // namespace beo
