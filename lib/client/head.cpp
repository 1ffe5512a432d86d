#include "lib/client/head.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <filesystem>
#include <thread>

#include "lib/base/os/environment.h"
#include "lib/base/os/files.h"
#include "lib/base/os/poller.h"
#include "lib/base/os/unix_socket.h"
#include "lib/client/distant_head.h"
#include "lib/client/terminal.h"
#include "lib/mpi/rank_environment.h"
#include "lib/state/folder.h"
#include "lib/state/folder_lock.h"
#include "lib/state/kit.h"
#include "lib/state/places.h"
#include "lib/system/logind.h"
#include "lib/system/mounts.h"
#include "lib/wire/problem.h"

namespace beo::client {
namespace {

constexpr std::chrono::seconds time_to_start{20};
constexpr Millis time_to_claim{500};
constexpr Millis time_to_stop{5000};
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
  settings.set_metrics_port(config.metrics_port);
  settings.set_metrics_address(config.metrics_address);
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

Connection approach(Connection tunnel, wire::Approach how) {
  wire::Request request;
  request.set_approach(how);
  tunnel.send(request);
  return tunnel;
}

Fd dial_controller(const ControllerFolder& folder) {
  Fd socket = connect_unix(folder.socket());
  if (!socket && errno != ENOENT && errno != ECONNREFUSED)
    throw_errno("cannot connect to " + folder.socket());
  if (socket && !peer_is_owner(socket.get())) {
    throw Error("the controller at " + folder.socket() + " belongs to another user");
  }
  return socket;
}

bool is_in_a_job(const std::string& root) {
  return variable(step_variable).value_or("").starts_with(root + "/");
}

// A batch script should no more fail of a dead controller than any other job.
Fd outwait_absence(const ControllerFolder& folder) {
  for (int tries = 1;
       file_exists(folder.path()) && !file_exists(folder.stopped()) && !was_told_to_leave();
       ++tries) {
    if (tries == 20)
      std::ignore = write_all(
          STDERR_FILENO,
          "beoctl: waiting for the controller, which any beoctl command outside a job starts\n");
    std::this_thread::sleep_for(Millis(100));
    if (Fd socket = dial_controller(folder)) return socket;
  }
  return {};
}

void pass_notice_on(const ControllerFolder& folder) {
  const auto notice = try_read_file(folder.notice());
  if (notice && unlink(folder.notice().c_str()) == 0)
    std::ignore = write_all(STDERR_FILENO, "beoctl: " + *notice + "\n");
}

// Several clients may start a controller at once, or one may be just leaving; the lock decides.
// No socket only if the cluster is stopped, and the controller is one that respects that.
Fd await_controller(const ControllerFolder& folder, const Spawn& controller) {
  const bool respects_a_stop = controller.argv.back() == unless_stopped_argument;
  const Time deadline = Clock::now() + time_to_start;
  for (Time next_start; Clock::now() < deadline; std::this_thread::sleep_for(Millis(2))) {
    if (Fd socket = dial_controller(folder)) return socket;
    if (respects_a_stop && file_exists(folder.stopped())) return {};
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

Head Head::for_reading() {
  Head head;
  head.only_read(true);
  return head;
}

const Config& Head::config() {
  if (config_) return *config_;
  if (distant() == nullptr) return config_.emplace(load_config());
  wire::Describe query;
  query.set_config(true);
  const wire::Login login = describe(query);
  config_.emplace().share_paths.assign(login.share_paths().begin(), login.share_paths().end());
  for (const auto& [name, hosts] : login.groups())
    config_->groups[name].assign(hosts.names().begin(), hosts.names().end());
  return *config_;
}

DistantHead* Head::distant() {
  if (!std::exchange(has_looked_, true) && (variable(head_variable) || !root()))
    distant_ = find_distant_head();
  return distant_ ? &*distant_ : nullptr;
}

Connection Head::take_tunnel() {
  if (spare_tunnel_) return *std::exchange(spare_tunnel_, std::nullopt);
  for (bool has_asked = false;; has_asked = true) {
    Connection tunnel(start_tunnel(*distant(), false), std::nullopt, only_reads_);
    tunnel.await_link();
    if (!tunnel.link())
      throw Error("the SSH connection to " + distant()->target.host + " was killed");
    if (!tunnel.link()->has_trouble()) return tunnel;
    if (has_asked || !tunnel.link()->needs_answers())
      throw wire::to_error(tunnel.link()->trouble());
    std::ignore = log_in_asking(*distant());
  }
}

wire::Login Head::describe(const wire::Describe& query) {
  wire::Request request;
  *request.mutable_describe() = query;
  return spare_tunnel_.emplace(take_tunnel()).call(request).login();
}

const std::optional<std::string>& Head::root() {
  if (!root_) root_ = find_controller_root();
  return root_;
}

bool Head::was_stopped() { return root() && file_exists(ControllerFolder{*root()}.stopped()); }

std::string Head::node_kit() { return installed("node"); }

std::string Head::head_kit() { return installed("head"); }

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
  const bool is_a_notify_command = variable("BEO_JOB_STATE").has_value();
  auto connection = is_a_notify_command && !only_reads_ ? connect_unless_stopped(settings)
                                                        : reach(settings, false);
  if (!connection) throw Error("the cluster was stopped, and --notify does not start it");
  return std::move(*connection);
}

std::optional<Connection> Head::connect_unless_stopped(Settings settings) {
  return was_stopped() ? std::nullopt : reach(settings, true);
}

std::optional<Connection> Head::reach(Settings settings, bool unless_stopped) {
  if (distant() != nullptr) return approach(take_tunnel(), static_cast<wire::Approach>(settings));
  if (only_reads_ && !root())
    throw Error("there is no cluster yet",
                "beoctl node add HOSTS, or for this machine alone: beoctl up");
  if (settings == Settings::unless_it_hangs)
    settings = config_hangs() ? Settings::ignored : Settings::if_in_a_file;
  if (settings == Settings::if_in_a_file && config().path.empty()) settings = Settings::ignored;
  std::optional<wire::Settings> sent;
  if (settings != Settings::ignored) sent = to_settings(config());
  Fd socket = root() ? dial_controller({*root()}) : Fd();
  if (!socket && root() && variable("BEO_MACHINEFILE") && is_in_a_job(*root()))
    socket = outwait_absence({*root()});
  if (!socket) {
    Spawn controller = prepare_controller(settings);
    if (unless_stopped || only_reads_)
      controller.argv.emplace_back(unless_stopped ? unless_stopped_argument : for_reading_argument);
    socket = await_controller({*root_}, controller);
    pass_notice_on({*root_});
  }
  if (!socket) return std::nullopt;
  return Connection(std::move(socket), std::move(sent), only_reads_);
}

std::optional<Connection> Head::connect_if_running() {
  Fd socket = !variable(head_variable) && root() ? dial_controller({*root()}) : Fd();
  if (!socket) return std::nullopt;
  return Connection(std::move(socket), std::nullopt, true);
}

std::optional<Connection> Head::reconnect(const std::optional<wire::LinkNews>& last_news) {
  if (distant() != nullptr) {
    if (last_news && last_news->is_stopped()) return std::nullopt;
    return approach({start_tunnel(*distant(), true), std::nullopt, only_reads_},
                    wire::UNLESS_STOPPED);
  }
  if (!root() || !file_exists(ControllerFolder{*root()}.path())) return std::nullopt;
  return connect_unless_stopped(Settings::ignored);
}

wire::Reply Head::insist(Connection& connection, const wire::Request& request) {
  bool has_told = false;
  for (int deaths = 0;;) {
    try {
      connection.send(request);
      while (!has_told || !was_told_to_leave()) {
        if (auto reply = connection.await(Clock::now() + Millis(200))) return *reply;
      }
    } catch (const ControllerGone& gone) {
      const bool is_the_link = !connection.link_trouble().empty();
      if (is_the_link && !std::exchange(has_told, true))
        std::ignore =
            write_all(STDERR_FILENO, "beoctl: " + std::string(gone.what()) + "; trying again\n");
      auto fresh =
          is_the_link || ++deaths < most_tries ? reconnect(connection.link()) : std::nullopt;
      if (!fresh) throw;
      connection = std::move(*fresh);
      continue;
    }
    throw ControllerGone("interrupted while the head was out of reach");
  }
}

void Head::stop_controller() {
  if (root() && !stop_holder(ControllerFolder{*root()}.path(), time_to_stop))
    throw Error("the controller cannot be stopped", "beoctl status");
}

// An attached client of the old version starts its own controller again, if it is quicker.
void Head::replace_controller() {
  const Spawn controller = prepare_controller(Settings::ignored);
  const ControllerFolder folder{*root_};
  for (int tries = 0; tries < most_tries; ++tries) {
    stop_controller();
    std::ignore = await_controller(folder, controller);
    std::error_code gone;
    const std::string running =
        "/proc/" + std::to_string(folder_holder(folder.path()).value_or(0)) + "/exe";
    if (std::filesystem::equivalent(running, controller.program, gone)) return;
  }
  throw Error("another beoctl keeps starting its own controller", "detach it, and try again");
}

void Head::become_controller() {
  const Spawn controller = prepare_controller(Settings::ignored);
  stop_controller();
  std::ignore = chdir("/");
  execve(controller.program.c_str(), exec_array(controller.argv).data(),
         exec_array(controller.environment).data());
  throw_errno("cannot start " + controller.program);
}

Spawn Head::prepare_controller(Settings settings) {
  if (!root()) root_ = make_state_root(config().share_paths);
  // Whatever a job starts ends with it, and would take the other jobs' steps along.
  if (is_in_a_job(*root_)) {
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
  const std::string head_programs = install_programs(head_kit(), *root_);
  const std::string node_programs = install_programs(node_kit(), *root_);
  return {
      head_programs + "/beod", {"beod", "controller", *root_, node_programs}, daemon_environment()};
}

}  // namespace beo::client
