#include "lib/diagnosis/findings/findings.h"

#include <algorithm>

#include "lib/hosts/hostlist.h"

namespace beo {

void Findings::add(const std::string& check, bool is_error, const Nodes& nodes, const Error& what) {
  auto finding = std::ranges::find_if(findings_, [&](const wire::Finding& it) {
    return it.check() == check && it.is_error() == is_error && it.message() == what.what() &&
           it.fix() == what.fix();
  });
  if (finding == findings_.end()) {
    finding = findings_.emplace(finding);
    finding->set_check(check);
    finding->set_is_error(is_error);
    finding->set_message(what.what());
    finding->set_fix(what.fix());
  }
  for (const std::string& node : nodes) finding->add_nodes(node);
}

void Findings::add(const wire::Findings& folded) {
  for (const wire::Finding& it : folded.findings()) {
    add(it.check(), it.is_error(), {it.nodes().begin(), it.nodes().end()},
        Error(it.message(), it.fix()));
  }
}

bool Findings::has_errors(std::string_view check, const std::string& node) const {
  return std::ranges::any_of(findings_, [&](const wire::Finding& it) {
    return it.is_error() && it.check().starts_with(check) &&
           (node.empty() || std::ranges::count(it.nodes(), node) > 0);
  });
}

wire::Findings Findings::folded() const {
  wire::Findings all;
  for (const Error& note : fold_by_cause(notes_)) all.add_notes(note.what());
  for (const bool errors : {true, false}) {
    for (const wire::Finding& given : findings_) {
      if (given.is_error() != errors) continue;
      wire::Finding& finding = *all.add_findings() = given;
      Nodes nodes(given.nodes().begin(), given.nodes().end());
      if (nodes.empty()) continue;
      std::ranges::sort(nodes, natural_less);
      nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
      const Error words = for_hosts(Error(given.message(), given.fix()), nodes);
      finding.mutable_nodes()->Assign(nodes.begin(), nodes.end());
      finding.set_message(words.what());
      finding.set_fix(words.fix());
    }
  }
  return all;
}

}  // namespace beo
