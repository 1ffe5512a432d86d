#include "lib/diagnosis/doctor/check.h"

#include <algorithm>

#include "lib/base/os/files.h"
#include "lib/base/text.h"

namespace beo::doctor {

std::string Site::read(const std::string& path) const { return read_value(root + path); }

void Facts::read_lines(std::string_view lines) {
  for (const auto line : split(lines, '\n')) {
    const size_t equals = line.find('=');
    if (equals != line.npos)
      set(std::string(line.substr(0, equals)), std::string(line.substr(equals + 1)));
  }
}

std::string Facts::text(const std::string& key) const { return has(key) ? values.at(key) : ""; }

int64_t Facts::number(const std::string& key) const { return parse_integer(text(key)).value_or(0); }

std::vector<std::string> Facts::words(const std::string& key) const {
  const std::string all = text(key);
  const auto words = split_words(all);
  return {words.begin(), words.end()};
}

const Machine* Survey::head() const {
  const auto found = std::ranges::find_if(machines, &Machine::is_head);
  return found == machines.end() ? nullptr : &*found;
}

std::string Survey::commonest(const std::string& key) const {
  std::map<std::string, int> votes;
  for (const Machine& machine : machines) votes[machine.facts.text(key)] += machine.is_head ? 3 : 2;
  votes[""] = 0;
  return std::ranges::max_element(votes, {}, [](const auto& it) { return it.second; })->first;
}

}  // namespace beo::doctor
