#include "tests/cluster/harness/harness.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <nlohmann/json.hpp>
#include <sstream>

#include "lib/base/error.h"
#include "lib/base/os/files.h"
#include "lib/base/text.h"
#include "tests/cluster/harness/run_folder.h"

namespace beo::testing {
namespace {

constexpr const char* terminal_type = "TERM=xterm-256color";

Result finish(const Launch& launch, Millis deadline = command_deadline) {
  Process process(launch);
  process.close_stdin();
  return process.wait(deadline);
}

std::string link_target(const std::string& path) {
  std::array<char, PATH_MAX> target{};
  return readlink(path.c_str(), target.data(), target.size() - 1) < 0 ? "" : target.data();
}

ProcessEntry describe_process(pid_t pid) {
  const std::string proc = "/proc/" + std::to_string(pid);
  ProcessEntry entry{.pid = pid, .command = try_read_file(proc + "/cmdline").value_or("")};
  if (entry.command.ends_with('\0')) entry.command.pop_back();
  std::ranges::replace(entry.command, '\0', ' ');
  const std::string stat = try_read_file(proc + "/stat").value_or("");
  char state = 0;
  std::istringstream(stat.substr(stat.rfind(')') + 1)) >> state >> entry.ppid;
  return entry;
}

// Daemons may clear their environment, but then they, or the beo-rsh that mpirun and its proxies
// are told of, lie in the run's folder.
bool belongs_to(const std::string& folder, const std::string& proc) {
  const auto mentions = [&](const char* file, const std::string& text) {
    return try_read_file(proc + file).value_or("").find(text) != std::string::npos;
  };
  const std::string program = link_target(proc + "/exe");
  if (program.empty()) return false;  // a zombie, or another user's
  const bool hydra = program.find("hydra") != std::string::npos;
  return program.starts_with(run_folder() + "/") ||
         (hydra && mentions("/cmdline", run_folder() + "/")) ||
         mentions("/environ", "BEO_STATE_DIR=" + folder + "/") ||
         mentions("/environ", "HOME=" + folder + "/");
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const ProcessEntry& process) {
  return stream << process.pid << " (child of " << process.ppid << "): " << process.command;
}

Result Cluster::sh(const std::string& command, Millis deadline) {
  return finish(on_head(command), deadline);
}

nlohmann::json Cluster::json(const std::string& command) {
  const Result result = sh(command);
  auto value = nlohmann::json::parse(result.out, nullptr, false);
  if (!value.is_discarded()) return value;
  throw Error((std::ostringstream() << "`" << command << "` printed no JSON: " << result).str());
}

Process Cluster::start(const std::string& command) { return Process(on_head(command)); }

Process Cluster::start_on_terminal(const std::string& command, TerminalSize size) {
  Launch launch = on_head(command);
  launch.terminal = size;
  return Process(launch);
}

void Cluster::write(const std::string& path, std::string_view content) {
  const std::string mode = content.starts_with("#!") ? "755" : "644";
  Process writer = start("install -D -m " + mode + " -- /dev/stdin " + shell_quote(path));
  writer.write(content);
  writer.close_stdin();
  EXPECT_THAT(writer.wait(), Succeeds());
}

void Practice::configure_own_port() {
  write("../.config/beo/beo.toml",
        "[network]\nport = " + std::to_string(10000 + getpid() % 10000) + "\n");
}

void Practice::SetUp() {
  static int count = 0;
  folder_ = run_folder() + "/practice" + std::to_string(++count);
  make_folders(state());
  make_work_folder(work());
}

void Practice::TearDown() {
  if (folder_.empty()) return;
  const Result down = sh("beoctl down --force");
  if (!eventually([&] { return processes().empty(); }, 15s)) {
    ADD_FAILURE() << "left behind: " << ::testing::PrintToString(processes())
                  << "\nby `beoctl down --force`: " << down;
    // Again and again, as one daemon may restart another.
    EXPECT_TRUE(eventually([&] {
      const auto left = processes();
      for (const auto& process : left) kill(process.pid, SIGKILL);
      return left.empty();
    }));
  }
  if (HasFailure()) print_logs(state());
  remove_tree(folder_);
}

Launch Practice::on_head(const std::string& command) const {
  return {
      .argv = {"/bin/bash", "-c", command},
      .environment = {"PATH=" + prefix() + "/bin:/usr/local/bin:/usr/bin:/bin", "HOME=" + home(),
                      "BEO_STATE_DIR=" + state(), "SHELL=/bin/bash", "LANG=C.UTF-8", terminal_type},
      .directory = work()};
}

std::vector<ProcessEntry> Practice::processes() const {
  std::vector<ProcessEntry> found;
  for (const auto& name : list_folder("/proc")) {
    const auto pid = parse_integer(name);
    if (pid && belongs_to(folder_, "/proc/" + name)) found.push_back(describe_process(*pid));
  }
  return found;
}

void Testbed::SetUp() {
  if (geteuid() != 0) GTEST_SKIP() << "skipped: the testbed needs root";
  folder_ = run_folder() + "-testbed";  // not inside, as its own watcher removes it
  Launch up = testbed({"up", std::to_string(node_count())});
  up.environment.push_back("TESTBED_PREFIX=" + prefix());
  up.environment.push_back("TESTBED_OWNER=" + std::to_string(getpid()));
  const Result result = finish(up);
  if (result.code == testbed_not_permitted) GTEST_SKIP() << "skipped: " << result.err;
  ASSERT_THAT(result, Succeeds());
  make_work_folder(folder_ + "/mirror/breca/work");
  ASSERT_THAT(root_on("head", "chown -R breca: /mirror/breca/work"), Succeeds());
}

void Testbed::put_on_share(const std::string& source, const std::string& name) {
  const char* const copy =
      R"({ cp -alT "$0" "$1" || { rm -rf "$1"; cp -aT "$0" "$1"; }; } && chmod -R a+rX "$1")";
  ASSERT_THAT(finish({{"/bin/sh", "-c", copy, source, folder_ + "/mirror/" + name},
                      {"PATH=/usr/bin:/bin"}}),
              Succeeds());
}

void Testbed::TearDown() {
  if (folder_.empty()) return;
  if (is_sanitized) {
    EXPECT_THAT(finish({{"/bin/sh", "-c", "cat \"$0\"/hosts/*/var-tmp/beoctl-sanitizer.*", folder_},
                        {"PATH=/usr/bin:/bin"}})
                    .out,
                "");
  }
  if (HasFailure()) print_logs(folder_ + "/hosts");
  EXPECT_THAT(finish(testbed({"down"})), Succeeds());
}

Launch Testbed::testbed(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), BEO_TESTBED);
  return {std::move(arguments), {"PATH=/usr/bin:/bin", "TESTBED=" + folder_, terminal_type}};
}

Launch Testbed::as(const std::string& user, const std::string& host,
                   const std::string& command) const {
  const std::string directory = user == "user" ? "work" : ".";
  Launch launch = testbed({user, host, "env", "-C", directory, "bash", "-c", command});
  // Without the file the host is off, and the script will say so.
  if (const auto record = try_read_file(folder_ + "/hosts/" + host + "/pid")) {
    launch.beside = std::stoi(*record);
  }
  return launch;
}

Launch Testbed::on_head(const std::string& command) const {
  Launch launch = as("user", "head", command);
  struct stat home{};
  if (stat((folder_ + "/mirror/breca").c_str(), &home) == 0) launch.terminal_owner = home.st_uid;
  return launch;
}

Result Testbed::sh_on(const std::string& host, const std::string& command, Millis deadline) {
  return finish(as("user", host, command), deadline);
}

Result Testbed::root_on(const std::string& host, const std::string& command, Millis deadline) {
  return finish(as("root", host, command), deadline);
}

Result Testbed::guest_on(const std::string& host, const std::string& command, Millis deadline) {
  return finish(as("guest", host, command), deadline);
}

Process Testbed::start_on(const std::string& host, const std::string& command) {
  return Process(as("user", host, command));
}

void Testbed::power_off(const std::string& host) { operate("off", host); }
void Testbed::power_on(const std::string& host) { operate("on", host); }
void Testbed::unplug(const std::string& host) { operate("unplug", host); }
void Testbed::plug(const std::string& host) { operate("plug", host); }

void Testbed::set_password(const std::string& host, const std::string& password) {
  ASSERT_THAT(root_on(host, "sed -i \"s|^breca:[^:]*|breca:$(openssl passwd -6 " +
                                shell_quote(password) + ")|\" /etc/shadow"),
              Succeeds());
}

void Testbed::give_gpus(const std::string& node, int count) {
  ASSERT_THAT(
      root_on(node,
              "echo " + std::to_string(count) +
                  " >/tmp/gpus; "
                  "cc -shared -fPIC -Wl,-soname,libnvidia-ml.so.1 -xc - -o /opt/libnvidia-ml.so.1 "
                  "<<'C' && echo /opt >/etc/ld.so.conf.d/gpu.conf && ldconfig -X -i\n" +
                  read_file(BEO_SOURCE_PROGRAMS "/../harness/stand_ins/nvml.c") + "C\n"),
      Succeeds());
}

Result Testbed::nfs(std::vector<std::string> arguments) {
  if (is_sanitized)
    return {testbed_not_permitted, "", "AddressSanitizer does not run in User-Mode Linux"};
  Launch launch = testbed(std::move(arguments));
  launch.argv[0] += "-nfs";
  return finish(launch, 120s);
}

void Testbed::operate(const std::string& action, const std::string& host) {
  EXPECT_THAT(finish(testbed({action, host})), Succeeds());
}

std::vector<ProcessEntry> Testbed::processes_on(const std::string& host) {
  const Result table = root_on(host, "ps -eww -o user=,state=,pid=,ppid=,args=");
  EXPECT_THAT(table, Succeeds());
  std::vector<ProcessEntry> found;
  for (const auto& line : lines(table.out)) {
    std::istringstream row(line);
    std::string user;
    char state = 0;
    ProcessEntry entry;
    std::getline(row >> user >> state >> entry.pid >> entry.ppid >> std::ws, entry.command);
    if (user == "breca" && state != 'Z') found.push_back(std::move(entry));
  }
  return found;
}

}  // namespace beo::testing
