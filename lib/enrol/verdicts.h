// What a node's answers mean, alone and beside those of the other nodes.
#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/error.h"
#include "lib/ssh/session.h"
#include "lib/state/kit.h"
#include "lib/wire/enrol.pb.h"

namespace beo {

// What a machine offers, or what a kit needs.
struct Platform {
  std::string architecture;  // as in "x86-64"; empty if unknown
  int glibc = 0;             // the 36 of 2.36; zero if unknown
};

[[nodiscard]] Platform needs_of(const Kit& kit);

struct Survey {
  std::string boot_id;
  Platform platform;         // of its programs: a 64-bit kernel may carry a 32-bit system
  std::string head_address;  // where it saw the connection come from
  std::string kit_root;      // empty if the kit must be uploaded
  bool has_mpi = false;
};

// Throws if the survey script did not run.
[[nodiscard]] Survey read_survey(const SshResult& result);

[[nodiscard]] std::optional<Error> misfit(const Platform& node, const Platform& kit);

// The first of the kits that fits. Throws why none does.
[[nodiscard]] size_t choose_kit(const Platform& node, const std::vector<Platform>& kits);

// The answer of `beod enrol`. Throws, with the cause, if it never ran.
[[nodiscard]] wire::EnrolReport read_report(const SshResult& result);

// The last line that a command printed, preferably on stderr.
[[nodiscard]] std::string last_words(const SshResult& result);

// Finds the targets of one call that are the same machine. The name given first wins, whichever
// answers first. Targets must be begun in order, since each waits for those before it.
class RollCall {
 public:
  explicit RollCall(size_t count) : entries_(count) {}

  // Waits until it is clear whether an earlier target has enrolled this machine, and says which.
  [[nodiscard]] std::optional<size_t> earlier_twin(size_t index, const std::string& machine);

  void finish(size_t index, bool enrolled);

 private:
  struct Entry {
    std::string machine;
    bool finished = false;
    bool enrolled = false;
  };

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Entry> entries_;
};

}  // namespace beo
