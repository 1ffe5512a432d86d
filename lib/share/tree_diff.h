// Compares the nodes' walks with the head's as they arrive, and keeps only what differs.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/diagnosis/findings/findings.h"
#include "lib/wire/probe.pb.h"

namespace beo {

class TreeDiff {
 public:
  // Beyond this many paths, differences are only counted.
  static constexpr size_t paths_kept = 1000;

  // The first of `nodes` is the head.
  TreeDiff(std::string root, const std::vector<std::string>& nodes);

  void add(size_t node, const wire::TreePart& part);
  // A node that stopped answering is no longer waited for.
  void drop(size_t node);
  [[nodiscard]] bool wants_more(size_t node) const;
  [[nodiscard]] bool is_done() const;

  // A file that was being written differs for a moment. So these are read once more, by the head
  // and then the nodes and then the head, and each reading is a list in the same order.
  [[nodiscard]] std::vector<std::string> suspects() const;
  void confirm(const wire::TreePart& head_before, const std::map<size_t, wire::TreePart>& nodes,
               const wire::TreePart& head_after);

  void report(Findings& findings) const;
  [[nodiscard]] uint64_t entries() const { return entries_; }

 private:
  struct Stream {
    std::string name;
    std::deque<wire::TreeEntry> waiting;
    bool ended = false;
    bool dropped = false;
    std::optional<std::string> skipped;  // a folder that differs as a whole
    uint64_t unlisted = 0;
  };
  struct Difference {
    wire::TreeEntry at_head;
    std::map<size_t, std::string> words;  // by node
  };

  void merge();
  void compare_at(const std::string& path);

  std::string root_;
  std::vector<Stream> streams_;
  std::map<std::string, Difference> differences_;
  std::vector<std::string> changing_;
  std::vector<std::string> unreadable_;
  uint64_t unreadable_count_ = 0;
  uint64_t entries_ = 0;
};

}  // namespace beo
