#include "lib/install/boot_units.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>

#include "lib/base/error.h"
#include "lib/base/os/files.h"
#include "lib/state/places.h"
#include "lib/system/account.h"
#include "lib/system/logind.h"

namespace beo {
namespace {

constexpr std::string_view unit_form =
    R"(# {}
[Unit]
Description=beoctl's {}
Documentation=man:beoctl-up(1)
{}
[Service]
Type=exec
{}
Restart=on-failure
RestartSec=2
# Jobs are in this unit's cgroup too. They outlive the daemon, and one's lack of memory is its own.
KillMode=process
OOMPolicy=continue
TasksMax=infinity

[Install]
WantedBy=default.target
)";

constexpr std::string_view written_note =
    "Written by `beoctl up --boot`, and removed by `beoctl up --no-boot`.";
constexpr std::string_view packaged_note =
    "`beoctl up --boot` sets up all machines at once, and needs no such file.";

// `doubled` are the characters that systemd would expand there.
std::string unit_word(std::string_view word, std::string_view doubled) {
  std::string quoted = "\"";
  for (const char letter : word) {
    if (letter == '"' || letter == '\\') quoted += '\\';
    if (doubled.find(letter) != doubled.npos) quoted += letter;
    quoted += letter;
  }
  return quoted + '"';
}

std::string agent_start(const std::string& cluster) {
  return "ExecStart=/bin/sh -c " + unit_word(agent_finder(cluster, "serve", 0), "%$");
}

std::string units_folder() { return home_folder() + "/.config/systemd/user"; }
std::string unit_path(const std::string& name) { return units_folder() + "/" + name; }
std::string wish_path(const std::string& name) { return unit_path("default.target.wants/" + name); }

}  // namespace

bool has_systemd() { return file_exists("/run/systemd/system"); }

std::string controller_unit_name(const std::string& cluster,
                                 const std::optional<std::string>& state_folder) {
  return state_folder ? "beo-controller-" + cluster + ".service" : "beo-controller.service";
}

std::string agent_unit_name(const std::string& cluster) {
  return "beo-agent-" + cluster + ".service";
}

std::string controller_unit(const std::string& beoctl, const std::string& head,
                            const std::optional<std::string>& state_folder) {
  std::string start = "ExecStart=" + unit_word(beoctl, "%") + " serve";
  if (state_folder) start += "\nEnvironment=" + unit_word("BEO_STATE_DIR=" + *state_folder, "%");
  return fmt::format(unit_form, written_note, "controller", "ConditionHost=" + head + "\n", start);
}

std::string agent_unit(const std::string& cluster, const std::string& head) {
  return fmt::format(unit_form, written_note, "agent", "ConditionHost=!" + head + "\n",
                     agent_start(cluster));
}

// systemd looks for a bare name in /usr/local/bin and /usr/bin.
std::string packaged_controller_unit() {
  return fmt::format(unit_form, packaged_note, "controller", "", "ExecStart=beoctl serve");
}

std::string packaged_agent_unit() {
  return fmt::format(unit_form, packaged_note, "agent", "", agent_start("*"));
}

// The link is made by hand, since systemctl needs the user's service manager to be running.
void install_unit(const std::string& name, const std::string& text) {
  if (!has_systemd()) throw Error("{host} has no systemd");
  make_folders(parent_of(wish_path(name)));
  if (try_read_file(unit_path(name)) != text) replace_file(unit_path(name), text, 0644);
  if (symlink(("../" + name).c_str(), wish_path(name).c_str()) != 0 && errno != EEXIST)
    throw_errno("cannot write " + wish_path(name));
  if (!enable_lingering()) {
    throw Error("lingering is off on {host}, so nothing starts there before a login",
                "beoctl exec --sudo -w {hosts} loginctl enable-linger " + user_name());
  }
  user_systemctl({"daemon-reload"});
}

void remove_unit(const std::string& name) {
  unlink(wish_path(name).c_str());
  if (unlink(unit_path(name).c_str()) == 0 && has_systemd()) user_systemctl({"daemon-reload"});
}

}  // namespace beo
