#include "lib/hosts/by_cause.h"

#include <algorithm>

#include "lib/base/text.h"
#include "lib/hosts/hostlist.h"

namespace beo {

namespace {

std::string filled_in(std::string text, std::string_view placeholder, const std::string& hosts) {
  for (size_t at = 0; (at = text.find(placeholder, at)) != std::string::npos; at += hosts.size()) {
    text.replace(at, placeholder.size(), hosts);
  }
  return text;
}

}  // namespace

std::string with_hosts(std::string text, const std::string& hosts) {
  return filled_in(filled_in(std::move(text), "{hosts}", shell_quote(hosts)), "{host}", hosts);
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
  const std::string list = fold_hosts(hosts);
  return Error(with_hosts(error.what(), list),
               with_hosts(filled_in(error.fix(), "{hosts}", shell_quote(list)), hosts[0]) +
                   (one_by_one ? " (and so for the others)" : ""),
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
