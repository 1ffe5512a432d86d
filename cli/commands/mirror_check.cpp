#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "cli/diagnosis/deep_check.h"
#include "cli/diagnosis/verdict.h"
#include "cli/launch/caller.h"
#include "cli/print/json.h"
#include "cli/print/print.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/hosts/hostlist.h"

namespace beo::cli {
namespace {

std::string tree_root(const std::string& path) {
  if (path.empty()) throw usage_error("--deep needs a path");
  // ".." leads to the parent of what a link leads to.
  std::filesystem::path whole = absolute_path(path);
  std::error_code ignored;
  if (std::ranges::count(whole, "..") > 0)
    whole = std::filesystem::weakly_canonical(whole, ignored);
  std::string root = whole.lexically_normal();
  if (root.size() > 1 && root.ends_with('/')) root.pop_back();
  return root;
}

int mirror_check(const Arguments& arguments) {
  Findings findings;
  CheckedCluster cluster(arguments, findings);
  cluster.start_share_check();
  cluster.finish_share_check(findings);

  const auto& shares = cluster.settings.share_paths();
  const std::string nodes = fold_hosts(cluster.names());
  std::string all_well =
      shares.empty()
          ? "there is no share to check"
          : fmt::format("{} checked on {}", join({shares.begin(), shares.end()}, ", "), nodes);
  if (const auto path = arguments.text("--deep")) {
    const std::string root = as_on_nodes(tree_root(*path), {shares.begin(), shares.end()});
    const TreeSize size = check_tree(cluster, root, findings);
    all_well = fmt::format("{} is alike on {} ({} {}, {})", root, nodes, size.entries,
                           size.entries == 1 ? "entry" : "entries", format_size(size.bytes));
  }
  print(arguments.has("--json") ? to_json(findings.folded())
                                : findings_text(findings.folded(), all_well));
  return findings.has_errors() ? exit_code::failure : 0;
}

}  // namespace

Command mirror_check_command() {
  std::vector<Flag> flags = check_flags();
  flags.insert(flags.begin(),
               {{"--deep"}, "PATH", "also compare this tree, with the contents of its files"});
  return {"mirror check",
          "",
          "Prove that every node sees the head's share, or say why one does not.\n"
          "Exits with 1 if it finds an error.",
          "beoctl mirror check --deep /mirror/project",
          flags,
          mirror_check};
}

}  // namespace beo::cli
