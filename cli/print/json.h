// Everything that --json prints, as docs/scripting.md describes it. Fields may be added, never
// renamed or removed. Each function returns one document with a final newline.
#pragma once

#include <string>
#include <vector>

#include "lib/diagnosis/doctor/link_speeds.h"
#include "lib/hosts/machinefile.h"
#include "lib/wire/control.pb.h"

namespace beo::cli {

struct AddResult;
struct CopyResult;
class NodeOutputs;

[[nodiscard]] std::string to_json(const wire::NodeList& nodes);
[[nodiscard]] std::string to_json(const wire::Topology& topology, const wire::Sample& sample);
[[nodiscard]] std::string to_json(const wire::Job& job);
[[nodiscard]] std::string to_json(const wire::Metrics& metrics);
[[nodiscard]] std::string to_json(const std::vector<HostSlots>& hosts);
[[nodiscard]] std::string to_json(const std::vector<AddResult>& results);
[[nodiscard]] std::string to_json(const wire::Job& job, const NodeOutputs& outputs);
[[nodiscard]] std::string to_json(const std::vector<CopyResult>& results);
[[nodiscard]] std::string to_json(const wire::Status& status);
[[nodiscard]] std::string to_json(const wire::Findings& findings);
[[nodiscard]] std::string to_json(const wire::Findings& findings,
                                  const std::vector<doctor::LinkSpeed>& links);

// For a cluster that is not running. `missed` are nodes whose agents could not be told to stop.
[[nodiscard]] std::string stopped_json(const std::vector<std::string>& missed);

[[nodiscard]] std::string removed_json(const wire::NodeList& nodes);

// An array in pieces, since a long history would take gigabytes as a whole.
class JsonArrayText {
 public:
  [[nodiscard]] std::string add(const wire::Job& job);
  [[nodiscard]] std::string end() const { return has_begun_ ? "\n]\n" : "[]\n"; }

 private:
  bool has_begun_ = false;
};

}  // namespace beo::cli
