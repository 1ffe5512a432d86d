#include "tests/cluster/harness/clusters.h"

#include <cstdio>
#include <map>

namespace beo::testing {
namespace {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

std::vector<ProcessEntry> of_jobs(std::vector<ProcessEntry> processes) {
  std::erase_if(processes, [](const ProcessEntry& process) {
    return process.command.starts_with("beod ") || process.command.starts_with("beoctl ") ||
           process.command == "beo-probe" || process.command.starts_with("beo-step spare") ||
           process.command.starts_with("beo-step keeper") || process.command.starts_with("sshd");
  });
  return processes;
}

template <typename Ask>
AssertionResult becomes(const std::string& wanted, Ask ask) {
  std::string seen;
  if (eventually([&] { return (seen = ask()).find(wanted) != std::string::npos; }))
    return AssertionSuccess();
  return AssertionFailure() << "waited for \"" << wanted << "\", and last saw \""
                            << seen.substr(0, 2000) << '"';
}

}  // namespace

void Local::SetUp() {
  Practice::SetUp();
  ASSERT_THAT(sh("beoctl up --local 3 --slots 4 && beoctl node drain localhost"), Succeeds());
}

std::vector<ProcessEntry> Local::job_processes() const { return of_jobs(processes()); }

void Hosts::SetUp() {
  Testbed::SetUp();
  if (IsSkipped() || HasFatalFailure()) return;
  ASSERT_THAT(sh("beoctl node add 'node[1-3]' --slots 4 && beoctl node drain head"), Succeeds());
}

void Hosts::configure(const std::string& lost_after, const std::string& more) {
  write("../.config/beo/beo.toml",
        "[nodes]\ndown_after = \"2s\"\nlost_after = \"" + lost_after + "\"\n" + more);
  ASSERT_THAT(sh("beoctl up"), Succeeds());
}

std::vector<ProcessEntry> Hosts::job_processes_on(const std::string& host) {
  return of_jobs(processes_on(host));
}

AssertionResult Hosts::nothing_remains() {
  std::vector<ProcessEntry> left;
  for (const char* host : {"head", "node1", "node2", "node3"}) {
    if (eventually([&] { return (left = job_processes_on(host)).empty(); })) continue;
    return AssertionFailure() << host << " still has " << ::testing::PrintToString(left);
  }
  if (eventually([&] { return slots_used(*this) == 0; })) return AssertionSuccess();
  return AssertionFailure() << "slots are still taken: " << sh("beoctl nodes");
}

int Hosts::kill_on(const std::string& host, const std::string& text) {
  std::string pids;
  int count = 0;
  for (const ProcessEntry& process : processes_on(host)) {
    if (process.command.find(text) == std::string::npos) continue;
    pids += " " + std::to_string(process.pid);
    ++count;
  }
  // Stopped first, so that none gets to react to the end of another.
  if (count > 0) sh_on(host, "kill -STOP" + pids + "; kill -KILL" + pids);
  return count;
}

AssertionResult node_becomes(Cluster& cluster, const std::string& node, const std::string& state) {
  return becomes(state, [&] {
    return cluster.json("beoctl nodes --json " + node)[0]["state"].get<std::string>();
  });
}

AssertionResult share_becomes(Cluster& cluster, const std::string& node, const std::string& state) {
  // With its quotes, so that no part of a longer word matches.
  return becomes('"' + state + '"',
                 [&] { return cluster.json("beoctl nodes --json " + node)[0]["share"].dump(); });
}

AssertionResult log_shows(Cluster& cluster, int job, const std::string& text) {
  return becomes(text,
                 [&] { return cluster.sh("beoctl logs " + std::to_string(job) + " 2>&1").out; });
}

int slots_used(Cluster& cluster) {
  int used = 0;
  for (const auto& node : cluster.json("beoctl nodes --json"))
    used += node["slots_used"].get<int>();
  return used;
}

std::string firewall(const std::string& rule) {
  return "nft 'add table inet f; add chain inet f in { type filter hook input priority 0; }; "
         "add rule inet f in " +
         rule + "'";
}

AssertionResult counts_in_full(const std::string& output, int ranks, bool from_the_start) {
  std::map<int, int> last;
  int ended = 0;
  for (const std::string& line : lines(output)) {
    if (line.starts_with("beoctl: ")) continue;  // on a terminal, stderr is mixed in
    int rank = 0;
    int number = 0;
    if (sscanf(line.c_str(), "rank %d line %d", &rank, &number) == 2) {
      if (!from_the_start) last.try_emplace(rank, number - 1);
      if (number != ++last[rank])
        return AssertionFailure() << '"' << line << "\" follows line " << last[rank] - 1;
    } else if (sscanf(line.c_str(), "rank %d end %d", &rank, &number) == 2 &&
               number == last[rank]) {
      ++ended;
    } else {
      return AssertionFailure() << "unexpected line: " << line;
    }
  }
  if (ended == ranks) return AssertionSuccess();
  return AssertionFailure() << ended << " of " << ranks << " ranks ended";
}

}  // namespace beo::testing
