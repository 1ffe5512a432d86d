#include "lib/hosts/hostlist.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <unordered_set>

#include "lib/base/text.h"
#include "lib/hosts/plain_text.h"

namespace beo {
namespace {

constexpr size_t npos = std::string_view::npos;
constexpr size_t longest_name = 255;
constexpr const char* list_example = "write a host list like 'node[1-4,7],gpu1'";

bool is_name_letter(unsigned char letter) {
  return std::isalnum(letter) != 0 || letter == '.' || letter == '-' || letter == '_';
}

Error bad_host(std::string_view name, std::string_view why, std::string fix = list_example) {
  return usage_error(fmt::format("'{}' is not a host: {}", excerpt(name), why), std::move(fix));
}

Error too_many(std::string_view list) {
  return usage_error(fmt::format("'{}' names more than {} hosts", excerpt(list), max_hosts),
                     "check its ranges");
}

void check_name(std::string_view name) {
  const size_t at = name.rfind('@');
  const std::string_view host = at == npos ? name : name.substr(at + 1);
  if (host.empty()) throw bad_host(name, "the name is missing");
  if (name.size() > longest_name) throw bad_host(name, "it is too long, at over 255 bytes");
  if (name[0] == '-' || host[0] == '-') throw bad_host(name, "no host may start with a dash");
  if (at != npos && !is_user_name(name.substr(0, at))) {
    throw bad_host(name, "what stands before the @ is not a user name");
  }
  if (is_ipv6(host)) return;
  if (const auto words = split_words(name); words.size() > 1) {
    throw bad_host(name, "it holds a blank", "put commas between hosts");
  }
  if (host.find(':') != npos) {
    throw bad_host(name, "a host list takes no count or port",
                   "put counts in a machinefile, and ports in ~/.ssh/config");
  }
  if (host[0] == '.' || !std::ranges::all_of(host, is_name_letter)) {
    throw bad_host(name, "a name is made of ASCII letters and digits, joined by '.', '-' or '_'");
  }
}

// Appends the numbers of "7" or "08-12", as text.
void append_range(std::string_view range, std::string_view item, std::vector<std::string>& out) {
  const size_t dash = range.find('-');
  const std::string_view low = trim(range.substr(0, dash));
  const std::string_view high = dash == npos ? low : trim(range.substr(dash + 1));
  const auto first = parse_integer(low);
  const auto last = parse_integer(high);
  if (!first || !last || high.starts_with('-') || low.size() > longest_name) {
    throw bad_host(item, fmt::format("'{}' is not a number or a range", excerpt(range)));
  }
  if (*first > *last) {
    throw bad_host(item, "its range runs backwards", fmt::format("write {}-{}", high, low));
  }
  if (high.size() > low.size() && high.starts_with('0')) {
    throw bad_host(item, "the ends of its range are padded differently",
                   fmt::format("write {:0{}}-{}", *first, high.size(), high));
  }
  if (static_cast<size_t>(*last - *first) + out.size() >= max_hosts) throw too_many(item);
  for (int64_t step = 0; step <= *last - *first; ++step) {
    out.push_back(fmt::format("{:0{}}", *first + step, low.size()));
  }
}

// What may stand in the place of a pair of brackets.
std::vector<std::string> alternatives(std::string_view inside, std::string_view item) {
  if (is_ipv6(inside)) return {std::string(inside)};
  if (inside.empty()) throw bad_host(item, "its brackets are empty");
  std::vector<std::string> numbers;
  for (const auto range : split(inside, ',')) append_range(range, item, numbers);
  return numbers;
}

std::vector<std::string> expand_item(std::string_view item) {
  std::vector<std::string> names{""};
  for (std::string_view rest = item; !rest.empty();) {
    const size_t open = rest.find('[');
    const size_t close = rest.find(']');
    if (close < open || (open != npos && close == npos)) {
      throw bad_host(item, "its brackets do not match");
    }
    const std::string_view literal = rest.substr(0, open);
    const auto endings = open == npos ? std::vector<std::string>{""}
                                      : alternatives(rest.substr(open + 1, close - open - 1), item);
    if (names.size() * endings.size() > max_hosts) throw too_many(item);
    if (names[0].size() + literal.size() > longest_name)
      throw bad_host(item, "it is too long, at over 255 bytes");
    std::vector<std::string> longer;
    for (const auto& name : names) {
      for (const auto& ending : endings) longer.push_back(name + std::string(literal) + ending);
    }
    names = std::move(longer);
    rest.remove_prefix(open == npos ? rest.size() : close + 1);
  }
  for (const auto& name : names) check_name(name);
  return names;
}

std::vector<std::string> members_of(std::string_view name, const Groups& groups) {
  if (const auto group = groups.find(std::string(name)); group != groups.end()) {
    return group->second;
  }
  std::vector<std::string> known;
  for (const auto& group : groups) known.push_back(group.first);
  const auto near = nearest(name, known);
  throw usage_error(fmt::format("there is no group @{}", excerpt(name)),
                    near ? "write @" + *near : "define it under [groups] in beo.toml");
}

std::string significant_digits(std::string name) {
  std::erase_if(name, [](unsigned char it) { return std::isdigit(it) == 0; });
  return name.erase(0, name.find_first_not_of('0'));
}

}  // namespace

std::vector<std::string_view> host_list_items(std::string_view list) {
  std::vector<std::string_view> items;
  bool in_brackets = false;
  size_t start = 0;
  for (size_t at = 0; at <= list.size(); ++at) {
    if (at == list.size() || (list[at] == ',' && !in_brackets)) {
      const std::string_view item = trim(list.substr(start, at - start));
      if (!item.empty()) items.push_back(item);
      start = at + 1;
    } else if (list[at] == '[' || list[at] == ']') {
      in_brackets = list[at] == '[';
    }
  }
  return items;
}

std::vector<std::string> expand_hosts(std::string_view list, const Groups& groups) {
  std::vector<std::string> hosts;
  constexpr size_t most_mentions = 1'000'000;
  size_t mentions = 0;
  std::unordered_set<std::string> seen;
  for (const auto item : host_list_items(list)) {
    for (auto& name : item[0] == '@' ? members_of(item.substr(1), groups) : expand_item(item)) {
      if (seen.insert(name).second) hosts.push_back(std::move(name));
      ++mentions;
    }
    if (hosts.size() > max_hosts) throw too_many(list);
    if (mentions > most_mentions)
      throw usage_error(
          fmt::format("with its repeats, the host list has over {} names", most_mentions));
  }
  if (hosts.empty()) throw usage_error("the host list is empty", list_example);
  return hosts;
}

bool is_ipv6(std::string_view host) {
  const size_t percent = host.find('%');
  if (percent != npos) {
    const std::string_view zone = host.substr(percent + 1);
    if (zone.empty() || !std::ranges::all_of(zone, is_name_letter)) return false;
  }
  const std::string text(host.substr(0, percent));
  in6_addr address{};
  return text.find('\0') == npos && inet_pton(AF_INET6, text.c_str(), &address) == 1;
}

// Directory services give out names such as alice@example.org.
bool is_user_name(std::string_view name) {
  return !name.empty() && name[0] != '-' && name[0] != '@' &&
         std::ranges::all_of(name,
                             [](char letter) { return is_name_letter(letter) || letter == '@'; });
}

Error unknown_node(const std::string& name, const std::vector<std::string>& known) {
  // "node7" is another machine than "node1", and no slip for it.
  const std::string digits = significant_digits(name);
  std::vector<std::string> alike;
  std::ranges::copy_if(known, std::back_inserter(alike), [&](const std::string& it) {
    return digits.empty() || significant_digits(it) == digits;
  });
  const auto guess = nearest(name, alike);
  return Error(printable(name) + " is not a node of this cluster, which has " + fold_hosts(known) +
                   (guess ? "; did you mean " + *guess + "?" : ""),
               "check the name, or: beoctl node add " + shell_quote(name));
}

}  // namespace beo
