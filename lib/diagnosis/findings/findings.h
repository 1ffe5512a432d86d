#pragma once

#include <string>
#include <vector>

#include "lib/base/error.h"
#include "lib/hosts/by_cause.h"
#include "lib/wire/finding.pb.h"

namespace beo {

// Collects what checks find. Nodes with the same trouble share one finding: "{host}" in its words
// stands for all of them.
class Findings {
 public:
  using Nodes = std::vector<std::string>;

  void error(const std::string& check, const Nodes& nodes, const Error& what) {
    add(check, true, nodes, what);
  }
  void warn(const std::string& check, const Nodes& nodes, const Error& what) {
    add(check, false, nodes, what);
  }
  void add(const std::string& check, bool is_error, const Nodes& nodes, const Error& what);
  void add(const wire::Findings& folded);
  void note(const std::string& node, const std::string& text) {
    notes_.push_back({node, Error(text)});
  }

  // Of checks whose names start so; on that node, or with none, on any.
  [[nodiscard]] bool has_errors(std::string_view check = "", const std::string& node = "") const;
  // Errors first.
  [[nodiscard]] wire::Findings folded() const;

 private:
  std::vector<wire::Finding> findings_;
  std::vector<HostError> notes_;
};

}  // namespace beo
