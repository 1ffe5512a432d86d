#include "lib/topology/tree_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "lib/base/text.h"
#include "lib/base/units.h"

namespace beo {
namespace {

using Object = wire::TopologyObject;

std::string summary(const wire::Topology& topology) {
  std::string cores = count_of(topology.cores_size(), "core");
  if (topology.core_kinds() > 1) cores += fmt::format(" of {} kinds", topology.core_kinds());
  const std::string model = printable(topology.cpu_model());
  return fmt::format("{}{}{}, {}, {}, {}, {} of memory\n", model, model.empty() ? "" : ": ",
                     count_of(topology.packages(), "package"),
                     count_of(topology.numa_nodes(), "NUMA node"), cores,
                     count_of(topology.threads(), "thread"), format_size(topology.memory_bytes()));
}

// A core's threads go on its own line, which halves the tree's height or better.
bool lists_its_threads(const Object& object) {
  return object.type() == "Core" && !object.children().empty() &&
         std::ranges::all_of(object.children(),
                             [](const Object& child) { return child.type() == "PU"; });
}

std::string label(const Object& object, bool show_kinds) {
  std::vector<std::string> notes;
  if (object.bytes() > 0) notes.push_back(format_size(object.bytes()));
  if (object.type() == "PU") notes.push_back(fmt::format("cpu {}", object.os_index()));
  if (lists_its_threads(object)) {
    std::vector<std::string> cpus;
    for (const auto& pu : object.children()) cpus.push_back(std::to_string(pu.os_index()));
    notes.push_back((cpus.size() == 1 ? "cpu " : "cpus ") + join(cpus, ","));
  }
  if (show_kinds && (object.type() == "Core" || object.type() == "PU")) {
    notes.push_back(fmt::format("kind {}", object.kind()));
  }
  std::string text = printable(object.type());
  if (object.type() != "Machine") text += fmt::format(" #{}", object.logical_index());
  return notes.empty() ? text : text + " (" + join(notes, ", ") + ")";
}

void append_tree(const Object& top, size_t depth, bool show_kinds, std::string& text) {
  const Object* last = &top;
  text += std::string(2 * depth, ' ') + label(top, show_kinds);
  while (last->children_size() == 1 && !lists_its_threads(*last)) {
    last = &last->children(0);
    text += " + " + label(*last, show_kinds);
  }
  text += '\n';
  if (lists_its_threads(*last)) return;
  for (const auto& child : last->children()) append_tree(child, depth + 1, show_kinds, text);
}

}  // namespace

std::string render_topology(const wire::Topology& topology) {
  std::string text = summary(topology);
  if (topology.has_root()) append_tree(topology.root(), 0, topology.core_kinds() > 1, text);
  return text;
}

}  // namespace beo
