#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <string>

#include "cli/diagnosis/checked_cluster.h"
#include "cli/diagnosis/verdict.h"
#include "cli/launch/caller.h"
#include "cli/print/json.h"
#include "cli/print/print.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/client/probe_talk.h"
#include "lib/hosts/hostlist.h"
#include "lib/share/tree_diff.h"

namespace beo::cli {
namespace {

struct TreeSize {
  uint64_t entries = 0;
  uint64_t bytes = 0;
};

// Without one more entry or block.
constexpr std::chrono::seconds given_up_after{20};
// For the bar: opening a file takes about as long as reading this much.
constexpr uint64_t bytes_an_entry = 32 << 10;

uint64_t work_in(const wire::TreePart& part) { return part.bytes() + part.seen() * bytes_an_entry; }

// A reader's index is its conversation. The head has one more, which counts for the bar.
class DeepCheck {
 public:
  DeepCheck(client::Connection controller, const std::string& root,
            const std::vector<std::string>& nodes, Findings& findings)
      : talk_(std::move(controller)), root_(root), diff_(root, nodes), findings_(findings) {
    for (const std::string& node : nodes) readers_.push_back({node});
  }

  TreeSize run() {
    wire::ToProbe count = walk();
    count.mutable_walk()->set_only_count(true);
    talk_.ask(readers_.size(), readers_[0].node, count);
    while (!diff_.is_done()) {
      for (size_t i = 0; i < readers_.size(); ++i) {
        if (!readers_[i].is_busy && diff_.wants_more(i)) ask(i, walk());
      }
      if (const auto reader = next_part()) diff_.add(*reader, readers_[*reader].part);
    }
    const TreeSize size{diff_.entries(), readers_[0].part.bytes()};
    if (readers_[0].is_lost) return size;
    if (size.entries == 0) throw Error(root_ + " does not exist on the head");
    confirm();
    diff_.report(findings_);
    return size;
  }

 private:
  struct Reader {
    std::string node;
    bool is_busy = false;
    bool is_lost = false;
    Time advanced;
    wire::TreePart part;  // the last
  };

  [[nodiscard]] wire::ToProbe walk() const {
    wire::ToProbe question;
    question.mutable_walk()->set_root(root_);
    return question;
  }

  void ask(size_t reader, const wire::ToProbe& question) {
    readers_[reader].is_busy = true;
    readers_[reader].advanced = Clock::now();
    talk_.ask(reader, readers_[reader].node, question);
  }

  void lose(size_t reader, const std::string& why) {
    readers_[reader].is_busy = false;
    readers_[reader].is_lost = true;
    diff_.drop(reader);
    findings_.error(
        "deep.unchecked", {readers_[reader].node},
        Error(root_ + " could not be read to its end on {host}: " + why, "beoctl mirror check"));
  }

  // Waits a moment. Returns the reader whose part has come, if one has.
  std::optional<size_t> next_part() {
    auto answer = talk_.next(Clock::now() + Millis(200));
    for (size_t i = 0; i < readers_.size(); ++i) {
      if (readers_[i].is_busy && Clock::now() - readers_[i].advanced > given_up_after)
        lose(i, "it hangs");
    }
    draw();
    if (!answer) return std::nullopt;
    const size_t index = answer->conversation();
    if (index >= readers_.size()) {
      if (!answer->more()) total_ = answer->tree();
      return std::nullopt;
    }
    Reader& reader = readers_[index];
    if (reader.is_lost) return std::nullopt;
    if (answer->has_problem()) {
      if (reader.is_busy || !reader.part.last()) lose(index, answer->problem().cause());
      return std::nullopt;
    }
    if (work_in(answer->tree()) != work_in(reader.part)) reader.advanced = Clock::now();
    reader.part = std::move(*answer->mutable_tree());
    reader.is_busy = answer->more();
    return reader.is_busy ? std::nullopt : std::optional(index);
  }

  void draw() {
    const Reader* slowest = &readers_[0];
    for (const Reader& reader : readers_) {
      if (reader.is_busy && work_in(reader.part) < work_in(slowest->part)) slowest = &reader;
    }
    const wire::TreePart& done = slowest->part;
    bar_.show(work_in(done), work_in(total_),
              fmt::format("{} entries, {}", done.seen(), format_size(done.bytes())));
  }

  std::map<size_t, wire::TreePart> read_again(const std::vector<std::string>& paths, size_t first,
                                              size_t end) {
    wire::ToProbe question = walk();
    question.mutable_walk()->mutable_only()->Assign(paths.begin(), paths.end());
    for (size_t i = first; i < end; ++i) {
      if (!readers_[i].is_lost) ask(i, question);
    }
    std::map<size_t, wire::TreePart> parts;
    while (std::ranges::any_of(readers_, &Reader::is_busy)) {
      const auto reader = next_part();
      if (reader && readers_[*reader].part.entries_size() == std::ssize(paths))
        parts[*reader] = readers_[*reader].part;
    }
    return parts;
  }

  void confirm() {
    const std::vector<std::string> paths = diff_.suspects();
    if (paths.empty()) return;
    const auto before = read_again(paths, 0, 1);
    const auto nodes = read_again(paths, 1, readers_.size());
    const auto after = read_again(paths, 0, 1);
    if (!before.empty() && !after.empty()) diff_.confirm(before.at(0), nodes, after.at(0));
  }

  client::ProbeTalk talk_;
  std::string root_;
  TreeDiff diff_;
  Findings& findings_;
  std::vector<Reader> readers_;
  wire::TreePart total_;
  ProgressBar bar_;
};

// Has the head and each node read the tree, and reports what differs.
TreeSize check_tree(CheckedCluster& cluster, const std::string& root, Findings& findings) {
  // The light check has just reported those on which it would only hang.
  std::vector<std::string> nodes = cluster.names();
  const auto hangs = [&](const std::string& node) {
    return findings.has_errors("share.hung", node);
  };
  if (hangs(nodes[0])) return {};
  std::erase_if(nodes, hangs);
  return DeepCheck(cluster.connect(), root, nodes, findings).run();
}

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
