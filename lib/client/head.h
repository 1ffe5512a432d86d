#pragma once

#include <optional>
#include <string>

#include "lib/client/connection.h"
#include "lib/config/config.h"

namespace beo::client {

// Finds this machine's controller, and starts it if it is not running.
class Head {
 public:
  enum class Settings {
    ignored,          // a mistake in the file must not keep anyone from a running job
    if_in_a_file,     // a command typed without BEO_CONFIG does not undo one typed with it
    unless_it_hangs,  // the same, for a command that must tell of a hung share
    always,
  };

  [[nodiscard]] Connection connect(Settings settings = Settings::if_in_a_file);

  // For a request that is harmless when repeated: asks again if the controller dies meanwhile.
  [[nodiscard]] wire::Reply insist(Connection& connection, const wire::Request& request);

  // Reads the configuration on first use.
  [[nodiscard]] const Config& config();

  // Whether reading it would wait for a share.
  [[nodiscard]] static bool config_hangs();

  // The state root, if there is a cluster here.
  [[nodiscard]] const std::optional<std::string>& root();

  // By `beoctl down`, as opposed to a crash or a reboot.
  [[nodiscard]] bool was_stopped();

  // The folder of the programs that a node needs.
  [[nodiscard]] static std::string node_kit();

 private:
  [[nodiscard]] Fd start_controller(Settings settings);

  std::optional<Config> config_;
  std::optional<std::string> root_;
};

}  // namespace beo::client
