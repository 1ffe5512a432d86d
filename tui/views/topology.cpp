// A node's hwloc tree, with each core's load and ranks.
#include <fmt/core.h>

#include <algorithm>

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "tui/views/views.h"
#include "tui/widgets/meter.h"

namespace beo::tui {
namespace {

using Object = wire::TopologyObject;

struct Branch {
  std::string twigs;
  Line label;
  std::vector<uint32_t> cpus;  // of a core
};

bool is_cache(const Object& object) {
  return object.type().size() <= 3 && object.type().starts_with('L');
}
bool is_leaf(const Object& object) {
  return object.type() == "Core" || object.type() == "PU" || object.children().empty();
}

void add_label(const Object& object, bool has_kinds, Line& label) {
  const std::string size = object.bytes() == 0 ? "" : " " + format_size(object.bytes());
  if (is_cache(object)) return label.push_back({object.type() + size + "  ", Ink::faint});
  const std::string name = object.type() == "NUMANode" ? "NUMA" : object.type();
  label.push_back({name + (name == "Machine" ? "" : fmt::format(" {}", object.logical_index())),
                   name == "Core" ? Ink::plain : Ink::strong});
  label.push_back(
      {size + (has_kinds && name == "Core" ? (object.kind() == 0 ? " fast" : " slow") : "") + "  ",
       Ink::faint});
}

void collect_cpus(const Object& object, std::vector<uint32_t>& cpus) {
  if (object.type() == "PU") cpus.push_back(object.os_index());
  for (const Object& child : object.children()) collect_cpus(child, cpus);
}

struct TreeStyle {
  bool is_unicode;
  bool has_kinds;
  bool shows_small_caches;
};

// An only child goes on its parent's line.
void add_branches(const Object& top, const std::string& twigs, const std::string& below,
                  const TreeStyle& style, std::vector<Branch>& branches) {
  Branch branch{twigs};
  const Object* last = &top;
  for (;; last = &last->children(0)) {
    const bool is_small_cache = is_cache(*last) && last->type() < "L2";
    const bool ends_here = is_leaf(*last) || last->children_size() != 1;
    if (style.shows_small_caches || !is_small_cache || ends_here)
      add_label(*last, style.has_kinds, branch.label);
    if (ends_here) break;
  }
  if (is_leaf(*last)) collect_cpus(*last, branch.cpus);
  branches.push_back(std::move(branch));
  if (is_leaf(*last)) return;
  for (int i = 0; i < last->children_size(); ++i) {
    const bool is_last = i + 1 == last->children_size();
    const char* const twig = style.is_unicode ? (is_last ? "└ " : "├ ") : (is_last ? "` " : "| ");
    add_branches(last->children(i), below + twig,
                 below + (is_last            ? "  "
                          : style.is_unicode ? "│ "
                                             : "| "),
                 style, branches);
  }
}

// A rank that is not bound is shown where it last ran, after a tilde.
std::map<uint32_t, std::vector<std::string>> ranks_by_cpu(const Model& model,
                                                          const wire::NodeInfo& node) {
  std::map<uint32_t, std::vector<std::string>> labels;
  for (const uint64_t id : node.jobs()) {
    const wire::Job* const job = model.job(id);
    if (job == nullptr) continue;
    for (const RankRow& row : model.ranks(*job)) {
      if (row.node != &node || row.exit != nullptr) continue;
      const std::string label = fmt::format("{}:{}", printable(job->name()), row.rank);
      for (const uint32_t cpu : row.place->cpus()) labels[cpu].push_back(label);
      if (row.place->cpus().empty() && row.use != nullptr)
        labels[row.use->cpu()].push_back("~" + label);
    }
  }
  return labels;
}

}  // namespace

int draw_topology(Frame& frame, Rect area, const wire::NodeInfo& node, const Model& model,
                  int scroll) {
  Canvas& canvas = frame.canvas;
  const auto known = model.topologies.find(node.record().name());
  if (known == model.topologies.end()) return 0;
  std::vector<Branch> branches;
  add_branches(known->second.root(), "", "",
               {canvas.look().unicode, known->second.core_kinds() > 1, area.width >= 110},
               branches);

  int label_width = 0;
  int threads = 1;
  for (const Branch& branch : branches) {
    if (!branch.cpus.empty())
      label_width = std::max(label_width, width_of(branch.twigs) + width_of(branch.label) + 1);
    threads = std::max<int>(threads, branch.cpus.size());
  }
  label_width = std::min(label_width, area.width / 2);
  const int pitch = std::min(44, (area.width - label_width) * 2 / 3 / threads);
  std::map<uint32_t, wire::CpuUse> use;
  for (const wire::CpuUse& it : model.cpus(node)) use[it.cpu()] = it;
  const size_t digits = use.empty() ? 1 : std::to_string(use.rbegin()->first).size();
  auto ranks = ranks_by_cpu(model, node);

  const int shown = std::min<int>(area.height, branches.size());
  frame.most_scroll = static_cast<int>(branches.size()) - shown;
  frame.scroll_page = std::max(1, shown);
  for (int i = 0; i < shown; ++i) {
    const Branch& branch = branches[std::min(scroll, frame.most_scroll) + i];
    Rect row = area.take_top(1);
    canvas.write(canvas.write(branch.cpus.empty() ? row : row.take_left(label_width - 1),
                              branch.twigs, Ink::faint),
                 branch.label);
    row.take_left(1);
    std::vector<std::string> labels;
    for (const uint32_t cpu : branch.cpus) {
      Rect meter = row.take_left(pitch);
      meter.take_right(2);
      draw_cpu_meter(canvas, meter, fmt::format("{:>{}} ", cpu, digits), use[cpu]);
      std::ranges::copy_if(ranks[cpu], std::back_inserter(labels),
                           [&](const auto& it) { return std::ranges::count(labels, it) == 0; });
    }
    row.take_left(branch.cpus.empty() ? 0
                                      : pitch * (threads - static_cast<int>(branch.cpus.size())));
    canvas.write(row, join(labels, " "), Ink::job);
  }
  return shown;
}

}  // namespace beo::tui
