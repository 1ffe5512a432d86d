// The fixtures of the cluster tests. Commands are bash text, run with a clean environment and
// the installed beoctl on PATH, in a work folder that holds `easgd` and all of programs/.
#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "tests/cluster/harness/process.h"
#include "tests/cluster/harness/result.h"

namespace beo::testing {

#ifdef BEO_SANITIZED
inline constexpr bool is_sanitized = true;
#else
inline constexpr bool is_sanitized = false;
#endif

// The exit code of the testbed's scripts on a machine that cannot run them.
inline constexpr int testbed_not_permitted = 77;

struct ProcessEntry {
  pid_t pid = 0;
  pid_t ppid = 0;
  std::string command;
};

std::ostream& operator<<(std::ostream& stream, const ProcessEntry& process);

// What the owner of a cluster can do on its head.
class Cluster : public ::testing::Test {
 public:
  // Runs to the end, with an empty stdin.
  Result sh(const std::string& command, Millis deadline = command_deadline);

  // The command's stdout, whatever its exit code. Throws, failing the test, if that is not JSON.
  nlohmann::json json(const std::string& command);

  [[nodiscard]] Process start(const std::string& command);
  [[nodiscard]] Process start_on_terminal(const std::string& command, TerminalSize size = {});

  // Writes a file as the user, and the folders above it. One that starts with "#!" is executable.
  // The path is taken literally, from the work folder; home is "..".
  void write(const std::string& path, std::string_view content);

 protected:
  [[nodiscard]] virtual Launch on_head(const std::string& command) const = 0;
};

// This machine, with a home and a BEO_STATE_DIR of the test's own. Needs no root, and starts no
// cluster. The test fails if `beoctl down --force` then leaves a process behind.
class Practice : public Cluster {
 public:
  [[nodiscard]] std::string home() const { return folder_ + "/home"; }
  [[nodiscard]] std::string work() const { return home() + "/work"; }
  [[nodiscard]] std::string state() const { return folder_ + "/state"; }

  // The live daemons, steps, ranks and commands of this test.
  [[nodiscard]] std::vector<ProcessEntry> processes() const;

 protected:
  // For a test that frees the controller's port: the usual ones go to the next test that starts.
  void configure_own_port();

  void SetUp() override;
  void TearDown() override;
  [[nodiscard]] Launch on_head(const std::string& command) const override;

 private:
  std::string folder_;
};

// Fresh hosts `head` and `node1`..`node3` of tests/testbed, with beoctl on the head alone, in
// /opt/beo. The user is breca and the work folder /mirror/breca/work. Skips without root.
class Testbed : public Cluster {
 public:
  Result sh_on(const std::string& host, const std::string& command,
               Millis deadline = command_deadline);
  Result root_on(const std::string& host, const std::string& command,
                 Millis deadline = command_deadline);
  // As another ordinary user, in /mirror/guest.
  Result guest_on(const std::string& host, const std::string& command,
                  Millis deadline = command_deadline);
  [[nodiscard]] Process start_on(const std::string& host, const std::string& command);

  void power_off(const std::string& host);
  void power_on(const std::string& host);
  void unplug(const std::string& host);
  void plug(const std::string& host);

  // Breca's, on that host alone.
  void set_password(const std::string& host, const std::string& password);

  // Behind a stand-in for NVIDIA's library, which an agent finds when it starts.
  void give_gpus(const std::string& node, int count);

  // Copies a folder of the real machine, which the hosts may not see, to /mirror/NAME.
  void put_on_share(const std::string& source, const std::string& name);

  // Calls tests/testbed-nfs.
  Result nfs(std::vector<std::string> arguments);

  // Breca's live processes, with the ids that they have on that host.
  [[nodiscard]] std::vector<ProcessEntry> processes_on(const std::string& host);

 protected:
  [[nodiscard]] virtual int node_count() const { return 3; }

  // A fixture that extends this returns early if IsSkipped() or HasFatalFailure().
  void SetUp() override;
  void TearDown() override;
  [[nodiscard]] Launch on_head(const std::string& command) const override;

 private:
  void operate(const std::string& action, const std::string& host);
  [[nodiscard]] Launch testbed(std::vector<std::string> arguments) const;
  [[nodiscard]] Launch as(const std::string& user, const std::string& host,
                          const std::string& command) const;

  std::string folder_;
};

}  // namespace beo::testing
