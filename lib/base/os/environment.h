#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace beo {

// An environment under construction.
class Environment {
 public:
  Environment() = default;

  // From NAME=value entries.
  template <typename Entries>
  explicit Environment(const Entries& entries) {
    for (const auto& entry : entries) put(entry);
  }

  [[nodiscard]] static Environment of_this_process();

  void put(std::string_view entry);
  void set(const std::string& name, std::string value) { values_[name] = std::move(value); }
  void set_default(const std::string& name, const std::string& value) {
    values_.try_emplace(name, value);
  }

  template <typename Predicate>
  void remove_names_if(Predicate unwanted) {
    std::erase_if(values_, [&](const auto& entry) { return unwanted(entry.first); });
  }

  [[nodiscard]] std::optional<std::string> get(const std::string& name) const;
  [[nodiscard]] const std::map<std::string, std::string>& values() const { return values_; }
  [[nodiscard]] std::vector<std::string> entries() const;

 private:
  std::map<std::string, std::string> values_;
};

}  // namespace beo
