#include "tests/cluster/harness/run_folder.h"

#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <utility>
#include <vector>

#include "lib/base/error.h"
#include "lib/base/os/fd.h"
#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "tests/cluster/harness/process.h"

namespace beo::testing {
namespace {

// Its stdin ends when the test program does.
constexpr const char* janitor_script = R"(
read -r folder
read -r _
for test in "$folder"/practice*; do
  HOME=$test/home BEO_STATE_DIR=$test/state timeout 30 "$0/bin/beoctl" down --force
done
rm -rf "$folder")";

std::string run(std::vector<std::string> argv) {
  const Result result = Process({std::move(argv), {"PATH=/usr/bin:/bin"}}).wait();
  if (result.code == 0) return result.out;
  throw Error((std::ostringstream() << "cannot prepare the test: " << result).str());
}

class RunFolder {
 public:
  RunFolder() {
    // Not /tmp, which may forbid programs.
    if (mkdtemp(path_.data()) == nullptr) throw_errno("cannot create " + path_);
    Pipe lifeline = make_pipe();
    // No child of ours, because ctest kills all of those when a test runs out of time.
    spawn_daemon({.program = "/bin/bash",
                  .argv = {"bash", "-O", "nullglob", "-c", janitor_script, prefix()},
                  .environment = {"PATH=/usr/bin:/bin"},
                  .descriptors = {lifeline.read.get()}});
    lifeline_ = std::move(lifeline.write);
    if (!write_all(lifeline_.get(), path_ + "\n")) throw_errno("cannot start the janitor");
  }

  ~RunFolder() { remove_tree(path_); }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_ = "/var/tmp/beoctl-test-XXXXXX";
  Fd lifeline_;
};

}  // namespace

const std::string& run_folder() {
  static const RunFolder folder;
  return folder.path();
}

std::string prefix() { return BEO_TEST_PREFIX; }

void make_work_folder(const std::string& path) {
  run({"/usr/bin/install", "-d", path});
  run({"/usr/bin/find", BEO_BUILT_PROGRAMS, BEO_SOURCE_PROGRAMS, "-maxdepth", "1", "-type", "f",
       "-exec", "install", "-t", path, "{}", "+"});
}

void print_logs(const std::string& folder) {
  const std::string tails = Process({{"/usr/bin/find", folder, "-type", "f", "-name", "*.log",
                                      "-exec", "/usr/bin/tail", "-vn", "100", "{}", "+"}})
                                .wait()
                                .out;
  std::fwrite(tails.data(), 1, tails.size(), stdout);
}

}  // namespace beo::testing
