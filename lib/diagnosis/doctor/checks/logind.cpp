// What systemd-logind would do to a running job when its owner logs out of a node.
#include "lib/system/logind.h"

#include <unistd.h>

#include "lib/base/os/files.h"
#include "lib/diagnosis/doctor/check.h"
#include "lib/system/account.h"

namespace beo::doctor {
namespace {

Facts gather(const Site& site) {
  Facts facts;
  const auto settings = read_logind(site.root);
  if (!settings) return facts;
  const std::string user = user_name();
  const LogoutHarm harm = logout_harm(*settings, user, geteuid());
  const bool lingers = file_exists(site.root + "/var/lib/systemd/linger/" + user);
  facts.set("user", user);
  if (harm.kills && (!lingers || in_login_session(site.read("/proc/self/cgroup"))))
    facts.set("kills", 1);
  if (harm.removes_memory && !lingers) facts.set("removes", 1);
  return facts;
}

void judge(const Survey& survey, Findings& findings) {
  for (const Machine& node : survey.machines) {
    const std::string fix =
        "beoctl exec --sudo -w {hosts} loginctl enable-linger " + node.facts.text("user");
    if (node.facts.has("kills")) {
      findings.warn("logind.kills", {node.name},
                    Error("logind may kill the agent and its jobs on {host} when you log out "
                          "(KillUserProcesses)",
                          fix + "; beoctl down; beoctl up"));
    }
    if (node.facts.has("removes")) {
      findings.warn(
          "logind.ipc", {node.name},
          Error(
              "logind removes a running job's shared memory on {host} when you log out (RemoveIPC)",
              fix));
    }
  }
}

}  // namespace

Check logind_check() { return {"logind", gather, judge}; }

}  // namespace beo::doctor
