// Runs an exec, and prints what the nodes answered, each distinct text once.
#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command.h"
#include "lib/client/head.h"
#include "lib/wire/output.pb.h"

namespace beo::cli {

// What each node of an exec printed, held until all have ended.
class NodeOutputs {
 public:
  struct Group {
    std::vector<std::string> nodes;
    std::string_view text;
  };

  explicit NodeOutputs(size_t most_bytes) : room_(most_bytes) {}

  // Drops all output from the first chunk for which there is no room.
  void add(const wire::Chunk& chunk);

  [[nodiscard]] bool is_cut() const { return is_cut_; }
  [[nodiscard]] const std::string& of(uint32_t rank, bool is_stderr) const;

  // The nodes, given by rank, that printed the same. The largest group comes first.
  [[nodiscard]] std::vector<Group> groups(const std::map<uint32_t, std::string>& nodes,
                                          bool is_stderr) const;

 private:
  std::map<uint32_t, std::array<std::string, 2>> texts_;
  size_t room_;
  bool is_cut_ = false;
};

// "node[1-3] (3)".
[[nodiscard]] std::string heading_of(const NodeOutputs::Group& group);

// The text under its heading, as `clush -b` has it. Empty if the text is.
[[nodiscard]] std::string block_of(const NodeOutputs::Group& group);

// In the unified format.
[[nodiscard]] std::string difference(const NodeOutputs::Group& usual,
                                     const NodeOutputs::Group& odd);

// Asks for sudo's password if need be, submits the exec, and shows its output as the flags say.
// Returns beoctl's exit code.
[[nodiscard]] int launch_exec(client::Head& head, wire::JobSpec spec, const Arguments& arguments);

}  // namespace beo::cli
