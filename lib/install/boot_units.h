// systemd user units that start the daemons at boot. They lie in the home directory, which all
// machines may share, so each says on which it applies.
#pragma once

#include <optional>
#include <string>

namespace beo {

[[nodiscard]] bool has_systemd();

// A cluster in a state folder of the user's choice has a unit of its own.
[[nodiscard]] std::string controller_unit_name(const std::string& cluster,
                                               const std::optional<std::string>& state_folder);
[[nodiscard]] std::string agent_unit_name(const std::string& cluster);

[[nodiscard]] std::string controller_unit(const std::string& beoctl, const std::string& head,
                                          const std::optional<std::string>& state_folder);
[[nodiscard]] std::string agent_unit(const std::string& cluster, const std::string& head);

// Those that are installed with beoctl. They serve the default state folder, and whichever agent
// `node add` has left on the machine.
[[nodiscard]] std::string packaged_controller_unit();
[[nodiscard]] std::string packaged_agent_unit();

// Writes and enables the unit, and turns lingering on, without which it would wait for a login.
// Errors have "{host}" in them.
void install_unit(const std::string& name, const std::string& text);

// What it started runs on.
void remove_unit(const std::string& name);

}  // namespace beo
