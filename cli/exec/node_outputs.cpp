#include "cli/exec/node_outputs.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <unordered_map>

#include "lib/base/capture.h"
#include "lib/base/error.h"
#include "lib/base/fd.h"
#include "lib/hosts/hostlist.h"

namespace beo::cli {
namespace {

Fd in_memory(std::string_view text) {
  Fd file(memfd_create("output", MFD_CLOEXEC));
  if (!file || !write_all(file.get(), text)) throw_errno("cannot compare the outputs");
  return file;
}

}  // namespace

void NodeOutputs::add(const wire::Chunk& chunk) {
  is_cut_ = is_cut_ || chunk.data().size() > room_;
  if (is_cut_) return;
  room_ -= chunk.data().size();
  texts_[chunk.rank()][chunk.is_stderr() ? 1 : 0] += chunk.data();
}

const std::string& NodeOutputs::of(uint32_t rank, bool is_stderr) const {
  static const std::string nothing;
  const auto found = texts_.find(rank);
  return found == texts_.end() ? nothing : found->second[is_stderr ? 1 : 0];
}

std::vector<NodeOutputs::Group> NodeOutputs::groups(const std::map<uint32_t, std::string>& nodes,
                                                    bool is_stderr) const {
  std::vector<Group> groups;
  std::unordered_map<std::string_view, size_t> index;
  for (const auto& [rank, node] : nodes) {
    const auto [entry, is_new] = index.try_emplace(of(rank, is_stderr), groups.size());
    if (is_new) groups.push_back({{}, entry->first});
    groups[entry->second].nodes.push_back(node);
  }
  std::ranges::stable_sort(groups, std::greater(), [](const Group& it) { return it.nodes.size(); });
  return groups;
}

std::string heading_of(const NodeOutputs::Group& group) {
  const std::string hosts = fold_hosts(group.nodes);
  return group.nodes.size() == 1 ? hosts : fmt::format("{} ({})", hosts, group.nodes.size());
}

std::string block_of(const NodeOutputs::Group& group) {
  if (group.text.empty()) return "";
  return fmt::format("---------------\n{}\n---------------\n{}{}", heading_of(group), group.text,
                     group.text.ends_with('\n') ? "" : "\n");
}

std::string difference(const NodeOutputs::Group& usual, const NodeOutputs::Group& odd) {
  const std::array files{in_memory(usual.text), in_memory(odd.text)};
  const auto path = [](const Fd& file) {
    return fmt::format("/proc/{}/fd/{}", getpid(), file.get());
  };
  const Captured diff = capture({"/usr/bin/diff", "-u", "--label", heading_of(usual), "--label",
                                 heading_of(odd), path(files[0]), path(files[1])},
                                {}, SIZE_MAX);
  if (!WIFEXITED(diff.status) || WEXITSTATUS(diff.status) != 1)
    throw Error("/usr/bin/diff cannot compare the outputs: " + diff.text,
                "see them with: beoctl logs");
  return diff.text;
}

}  // namespace beo::cli
