// Reads a tree for `mirror check --deep`, a part at a time, in the same order on every node.
#pragma once

#include <atomic>
#include <chrono>
#include <string>
#include <vector>

#include "lib/wire/probe.pb.h"

namespace beo {

class TreeWalk {
 public:
  explicit TreeWalk(std::string root);

  // The next entries. Their files are read by several threads, which hides the server's latency.
  [[nodiscard]] wire::TreePart next_part(bool with_contents);
  [[nodiscard]] wire::TreePart read_again(const std::vector<std::string>& paths);

  // Just the counts. Another thread may ask.
  [[nodiscard]] wire::TreePart progress() const;

 private:
  [[nodiscard]] wire::TreeEntry describe(const std::string& path);
  void descend(wire::TreeEntry& folder);
  void hash_all(wire::TreePart& part);
  void hash(wire::TreeEntry& file, std::vector<char>& block);
  [[nodiscard]] std::string full(const std::string& path) const;

  std::string root_;
  std::chrono::system_clock::time_point started_ = std::chrono::system_clock::now();
  std::vector<std::string> pending_{""};  // the next is at the back
  std::atomic<uint64_t> seen_ = 0;
  std::atomic<uint64_t> bytes_ = 0;
};

}  // namespace beo
