#pragma once

#include <optional>
#include <string>

#include "lib/base/os/process.h"
#include "lib/client/connection.h"
#include "lib/client/distant_head.h"
#include "lib/config/config.h"

namespace beo::client {

// Finds the controller, on this machine or over SSH, and starts it if it is not running.
class Head {
 public:
  enum class Settings {
    // A mistake in the file must not keep anyone from a running job.
    ignored = wire::SETTINGS_IGNORED,
    // A command typed without BEO_CONFIG does not undo one typed with it.
    if_in_a_file = wire::SETTINGS_IF_IN_A_FILE,
    // The same, for a command that must work while a share hangs.
    unless_it_hangs = wire::SETTINGS_UNLESS_THEY_HANG,
    always = wire::SETTINGS_ALWAYS,
  };

  // For a command that only reads. It founds no cluster, and leaves a stopped one stopped.
  [[nodiscard]] static Head for_reading();
  void only_read(bool only_reads) { only_reads_ = only_reads; }

  // Whether a cluster has been founded, here or on a distant head.
  [[nodiscard]] bool has_cluster() { return distant() != nullptr || root(); }

  [[nodiscard]] Connection connect(Settings settings = Settings::if_in_a_file);

  // Starts a controller that crashed, but never undoes `beoctl down`, even one that comes
  // meanwhile.
  [[nodiscard]] std::optional<Connection> connect_unless_stopped(Settings settings);

  // Only to a controller that runs on this machine.
  [[nodiscard]] std::optional<Connection> connect_if_running();

  // In place of a connection that has ended; nothing if the cluster was stopped. It does not wait
  // for a distant head: if that is out of reach, the new connection ends too, and says why.
  [[nodiscard]] std::optional<Connection> reconnect(const std::optional<wire::LinkNews>& last_news);

  // For a request that is harmless when repeated: asks again if the controller dies meanwhile,
  // and for as long as the link to a distant head is down, unless a caught signal comes.
  [[nodiscard]] wire::Reply insist(Connection& connection, const wire::Request& request);

  // Null if this machine is the head.
  [[nodiscard]] DistantHead* distant();

  // Has the bridge on a distant head describe the login there.
  [[nodiscard]] wire::Login describe(const wire::Describe& query);

  // Reads the configuration on first use. Of a distant head's, only shares and groups are known.
  [[nodiscard]] const Config& config();

  // Whether reading it would wait for a share.
  [[nodiscard]] static bool config_hangs();

  // The state root, if there is a cluster here.
  [[nodiscard]] const std::optional<std::string>& root();

  // By `beoctl down`, as opposed to a crash or a reboot.
  [[nodiscard]] bool was_stopped();

  // The folders of the programs that a node needs, and that the head needs.
  [[nodiscard]] static std::string node_kit();
  [[nodiscard]] static std::string head_kit();

  // Puts this beoctl's controller in place of the one that runs. Jobs go on.
  void replace_controller();

  // Makes this process the controller, in place of any that runs.
  [[noreturn]] void become_controller();

 private:
  [[nodiscard]] std::optional<Connection> reach(Settings settings, bool unless_stopped);
  [[nodiscard]] Spawn prepare_controller(Settings settings);
  [[nodiscard]] Connection take_tunnel();
  void stop_controller();

  std::optional<Config> config_;
  std::optional<std::string> root_;
  bool has_looked_ = false;
  bool only_reads_ = false;
  std::optional<DistantHead> distant_;
  std::optional<Connection> spare_tunnel_;  // a login costs too much to waste
};

}  // namespace beo::client
