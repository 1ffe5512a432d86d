#include "lib/client/head.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <thread>

#include "lib/base/environment.h"
#include "lib/base/files.h"
#include "lib/base/poller.h"
#include "lib/base/process.h"
#include "lib/base/unix_socket.h"
#include "lib/mpi/rank_environment.h"
#include "lib/state/controller_folder.h"
#include "lib/state/folder.h"
#include "lib/state/head_pointer.h"
#include "lib/state/kit.h"
#include "lib/state/linger.h"
#include "lib/state/mounts.h"
#include "lib/wire/problem.h"

namespace beo::client {
namespace {

constexpr std::chrono::seconds time_to_start{20};
constexpr Millis time_to_claim{500};
constexpr int most_tries = 5;

std::string installed(const std::string& part) {
  std::string folder = parent_of(own_folder()) + "/libexec/beoctl/" + part;
  if (!file_exists(folder + "/beod")) {
    throw Error(folder + "/beod is missing",
                "install beoctl whole, or link to it instead of copying it");
  }
  return folder;
}

wire::Settings to_settings(const Config& config) {
  wire::Settings settings;
  settings.set_config_path(config.path);
  settings.mutable_share_paths()->Assign(config.share_paths.begin(), config.share_paths.end());
  settings.set_subnet(config.subnet);
  settings.set_port(config.port);
  settings.mutable_mpi_ports()->set_low(config.mpi_port_low);
  settings.mutable_mpi_ports()->set_high(config.mpi_port_high);
  settings.set_down_after_ms(config.down_after.count());
  settings.set_lost_after_ms(config.lost_after.count());
  settings.set_finalize_cure(config.finalize_cure);
  settings.set_log_job_bytes(config.log_job_bytes);
  settings.set_log_total_bytes(config.log_total_bytes);
  settings.set_log_max_age_ms(config.log_max_age.count());
  return settings;
}

// Nothing that could lead to the share.
std::vector<std::string> daemon_environment() {
  Environment environment = Environment::of_this_process();
  environment.remove_names_if([](const std::string& name) {
    return !name.starts_with("HWLOC_") && name != "XDG_RUNTIME_DIR" && name != "TZ";
  });
  environment.set("PATH", "/usr/local/bin:/usr/bin:/bin");
  return environment.entries();
}

Fd dial(const ControllerFolder& folder) {
  Fd socket = connect_unix(folder.socket());
  if (!socket && errno != ENOENT && errno != ECONNREFUSED)
    throw_errno("cannot connect to " + folder.socket());
  if (socket && !peer_is_owner(socket.get())) {
    throw Error("the controller at " + folder.socket() + " belongs to another user");
  }
  return socket;
}

// Several clients may start a controller at once, or one may be just leaving; the lock decides.
Fd await_controller(const ControllerFolder& folder, const Spawn& controller) {
  const Time deadline = Clock::now() + time_to_start;
  for (Time next_start; Clock::now() < deadline; std::this_thread::sleep_for(Millis(2))) {
    if (Fd socket = dial(folder)) return socket;
    if (const auto failure = try_read_file(folder.failure())) {
      throw wire::to_error(wire::parse<wire::Problem>(*failure).value_or(wire::Problem()));
    }
    if (Clock::now() >= next_start && !folder_holder(folder.path())) {
      start_daemon(controller);
      next_start = Clock::now() + time_to_claim;
    }
  }
  throw Error("the controller did not start",
              "see " + folder.log() + ", and that its disk has space");
}

}  // namespace

const Config& Head::config() {
  if (!config_) config_ = load_config();
  return *config_;
}

const std::optional<std::string>& Head::root() {
  if (!root_) root_ = find_controller_root();
  return root_;
}

bool Head::was_stopped() { return root() && file_exists(ControllerFolder{*root()}.stopped()); }

std::string Head::node_kit() { return installed("node"); }

// Tried in a child, which may never come back.
bool Head::config_hangs() {
  const MountTable mounts = MountTable::of_this_machine();
  const auto is_remote = [&](const char* name) {
    return mounts.mount_of(mounts.resolve(variable(name).value_or("/") + "/.config")).is_remote();
  };
  if (!is_remote("HOME") && !is_remote("XDG_CONFIG_HOME") && !is_remote("BEO_CONFIG")) return false;

  Pipe pipe = make_pipe();
  std::vector<int> descriptors{-1, pipe.write.get(), -1};
  const pid_t child = fork();
  if (child < 0) return false;
  if (child == 0) {
    arrange_descriptors(descriptors);
    try {
      std::ignore = load_config();
    } catch (const Error&) {
      _exit(exit_code::failure);
    }
    _exit(0);
  }
  pipe.write.reset();
  bool has_ended = false;
  Poller poller;
  poller.on(pipe.read.get(), POLLIN, [&] { has_ended = true; });
  poller.wake_at(Clock::now() + Millis(500));
  poller.wait();
  has_ended ? wait_for(child) : kill(child, SIGKILL);
  return !has_ended;
}

Connection Head::connect(Settings settings) {
  if (settings == Settings::unless_it_hangs)
    settings = config_hangs() ? Settings::ignored : Settings::if_in_a_file;
  if (settings == Settings::if_in_a_file && config().path.empty()) settings = Settings::ignored;
  std::optional<wire::Settings> sent;
  if (settings != Settings::ignored) sent = to_settings(config());
  Fd socket = root() ? dial({*root()}) : Fd();
  return {socket ? std::move(socket) : start_controller(settings), std::move(sent)};
}

wire::Reply Head::insist(Connection& connection, const wire::Request& request) {
  for (int tries = 1;; ++tries) {
    try {
      return connection.call(request);
    } catch (const ControllerGone&) {
      if (tries == most_tries || was_stopped()) throw;
    }
    connection = connect(Settings::ignored);
  }
}

Fd Head::start_controller(Settings settings) {
  if (!root()) {
    if (const auto head = variable("BEO_STATE_DIR") ? std::nullopt : other_head()) {
      throw Error(
          "this machine is not the head of the cluster; " + *head + " is",
          "ssh " + *head + ", or remove " + head_pointer_path() + " to found a cluster here");
    }
    root_ = make_state_root(config().share_paths);
  }
  // Whatever a job starts ends with it, and would take the other jobs' steps along.
  if (variable(step_variable).value_or("").starts_with(*root_ + "/")) {
    throw Error("the controller is not running, and a job cannot start it",
                "outside any job, run: beoctl up");
  }
  const ControllerFolder folder{*root_};
  make_folders(folder.path());
  const auto stored = try_read_file(folder.settings());
  if (settings != Settings::ignored || !stored) {
    const std::string wanted = to_settings(config()).SerializeAsString();
    if (stored != wanted) replace_file(folder.settings(), wanted);
  }
  unlink(folder.failure().c_str());
  const std::string head_programs = install_programs(installed("head"), *root_);
  const std::string node_programs = install_programs(node_kit(), *root_);
  return await_controller(folder, {head_programs + "/beod",
                                   {"beod", "controller", *root_, node_programs},
                                   daemon_environment()});
}

}  // namespace beo::client
