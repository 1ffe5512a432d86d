#include "lib/hosts/by_cause.h"

#include <algorithm>

#include "lib/hosts/hostlist.h"

namespace beo {

std::string with_hosts(std::string text, const std::string& hosts) {
  constexpr std::string_view placeholder = "{host}";
  for (size_t at = 0; (at = text.find(placeholder, at)) != std::string::npos; at += hosts.size()) {
    text.replace(at, placeholder.size(), hosts);
  }
  return text;
}

std::vector<Error> fold_by_cause(const std::vector<HostError>& errors) {
  std::vector<std::pair<const Error*, std::vector<std::string>>> groups;
  for (const auto& [host, error] : errors) {
    const std::string text = error.render();
    auto group = std::ranges::find(groups, text, [](const auto& it) { return it.first->render(); });
    if (group == groups.end()) group = groups.insert(group, {&error, {}});
    group->second.push_back(host);
  }
  std::vector<Error> folded;
  folded.reserve(groups.size());
  for (const auto& [error, hosts] : groups) folded.push_back(for_hosts(*error, hosts));
  return folded;
}

Error for_hosts(const Error& error, const std::vector<std::string>& hosts) {
  // A command such as `ssh {host}` cannot take a list.
  const bool one_by_one = hosts.size() > 1 && error.fix().find("{host}") != std::string::npos;
  return Error(with_hosts(error.what(), fold_hosts(hosts)),
               with_hosts(error.fix(), hosts[0]) + (one_by_one ? " (and so for the others)" : ""),
               error.code());
}

Error as_one(const std::vector<Error>& errors) {
  std::string text;
  for (const Error& error : errors) {
    text += error.what();
    if (&error == &errors.back()) break;
    text += error.fix().empty() ? "\nand " : "\nfix:  " + error.fix() + "\nand ";
  }
  return Error(text, errors.back().fix(), errors.front().code());
}

}  // namespace beo
