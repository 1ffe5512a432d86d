#include "lib/checks/expectation.h"

#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <set>

#include "lib/checks/file_view.h"
#include "lib/checks/libraries.h"
#include "lib/share/fresh.h"
#include "lib/state/mounts.h"

namespace beo {
namespace {

// `prog *.dat` may name thousands.
constexpr int most_arguments = 200;

class Collector {
 public:
  Collector(const wire::JobSpec& job, wire::Expectation& expectation) : expectation_(expectation) {
    const MountTable mounts = MountTable::of_this_machine();
    for (const std::string& share : job.share_paths())
      shares_.push_back({share, mounts.resolve(share)});
  }

  // By where it really lies: a link on the share may lead to a file that each node has for itself.
  bool add(const std::string& path) {
    std::error_code failure;
    const std::string real = std::filesystem::canonical(path, failure);
    if (failure || !added_.insert(path).second) return false;
    for (Share& share : shares_) {
      if (!is_under(real, share.real)) continue;
      wire::FileView view;
      if (view_file(path, view) != 0) return false;
      *expectation_.add_files() = std::move(view);
      if (!std::exchange(share.is_used, true) && view_file(share.name, view = {}) == 0)
        *expectation_.add_shares() = view;
      return true;
    }
    return false;
  }

  // On the head alone, /mirror may be a link. The loader gives paths with that link resolved.
  [[nodiscard]] std::string as_nodes_know(const std::string& path) const {
    for (const Share& share : shares_) {
      if (is_under(path, share.real)) return share.name + path.substr(share.real.size());
    }
    return path;
  }

 private:
  struct Share {
    std::string name;
    std::string real;
    bool is_used = false;
  };

  wire::Expectation& expectation_;
  std::vector<Share> shares_;
  std::set<std::string> added_;
};

}  // namespace

wire::Expectation expect_of(const wire::JobSpec& job) {
  wire::Expectation expectation;
  expectation.set_seen_ns(
      std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count());
  const wire::Command& command = job.command();
  Refresher().refresh(command.directory());  // the head may be an NFS client too
  if (chdir(command.directory().c_str()) != 0) return expectation;

  Collector collector(job, expectation);
  collector.add(command.directory());
  const Program program = find_program(command);
  for (const std::string& file : program.files) collector.add(file);
  for (const std::string& library : find_libraries(program, command).found) {
    expectation.add_libraries(collector.as_nodes_know(library));
    collector.add(*expectation.libraries().rbegin());
  }
  int arguments = 0;
  for (int i = 1; i < command.argv_size() && arguments < most_arguments; ++i) {
    const std::string& word = command.argv(i);
    const size_t equals = word.find('=');
    if (collector.add(word) || (equals != word.npos && collector.add(word.substr(equals + 1))))
      ++arguments;
  }
  return expectation;
}

}  // namespace beo
