#include "lib/base/os/environment.h"

#include <unistd.h>

namespace beo {

Environment Environment::of_this_process() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) environment.put(*entry);
  return environment;
}

void Environment::put(std::string_view entry) {
  const size_t equals = entry.find('=');
  if (equals == 0 || equals == std::string_view::npos) return;
  set(std::string(entry.substr(0, equals)), std::string(entry.substr(equals + 1)));
}

std::optional<std::string> Environment::get(const std::string& name) const {
  const auto found = values_.find(name);
  if (found == values_.end()) return std::nullopt;
  return found->second;
}

std::vector<std::string> Environment::entries() const {
  std::vector<std::string> entries;
  entries.reserve(values_.size());
  for (const auto& [name, value] : values_) entries.push_back(name + "=" + value);
  return entries;
}

}  // namespace beo
