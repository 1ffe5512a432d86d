// The node's side of `node add`. Errors and notes go to the head, which fills in "{host}".
#include "lib/install/enrol_main.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "lib/base/error.h"
#include "lib/base/os/files.h"
#include "lib/base/text.h"
#include "lib/install/enrol_report.h"
#include "lib/install/reach.h"
#include "lib/install/revival_key.h"
#include "lib/state/agent_folder.h"
#include "lib/state/folder.h"
#include "lib/state/folder_lock.h"
#include "lib/state/kit.h"
#include "lib/system/logind.h"
#include "lib/wire/frame.h"

namespace beo {
namespace {

wire::EnrolRequest read_request() {
  wire::FrameReader reader;
  reader.feed(read_all(STDIN_FILENO, "the enrolment", wire::max_frame_bytes));
  const auto frame = reader.next();
  const auto request = frame ? wire::parse<wire::EnrolRequest>(*frame) : std::nullopt;
  if (!request) throw Error("the enrolment did not arrive whole", "beoctl node add {host}");
  return *request;
}

void put_working_address_first(wire::Enrolment& enrolment) {
  const auto& addresses = enrolment.controller_addresses();
  const std::string working =
      reach_controller({addresses.begin(), addresses.end()}, enrolment.controller_port());
  prefer_address(enrolment, working);
}

// A machine has one agent of a cluster: two would each offer all of its cores.
void remove_other_agents(const std::string& root, const wire::Enrolment& enrolment) {
  const std::string prefix = enrolment.cluster() + "-";
  for (const auto& other_root : existing_roots()) {
    for (const auto& entry : list_folder(other_root + "/agents")) {
      const std::string folder = other_root + "/agents/" + entry;
      if (!entry.starts_with(prefix) || folder == agent_folder(root, enrolment)) continue;
      const std::string name = entry.substr(prefix.size());
      if (name != enrolment.node() && folder_holder(folder)) {
        throw Error(
            "this machine is in the cluster already, as " + name,
            "to rename it: beoctl node rm " + shell_quote(name) + " && beoctl node add {host}");
      }
      if (stop_holder(folder, Millis(5000))) remove_tree(folder);
    }
  }
}

// What the base library says of a failed write names a file that differs from node to node.
Error explained(const Error& error, const std::string& root) {
  const std::string_view cause = error.what();
  if (cause.ends_with(errno_text(ENOSPC)) || cause.ends_with(errno_text(EDQUOT))) {
    return Error("the disk is full: no room in " + root,
                 "free some space; see ssh {host} df -h " + shell_quote(parent_of(root)));
  }
  return Error(error.what(), error.fix().empty() ? "" : "on {host}: " + error.fix());
}

std::string root_for(const wire::Enrolment& enrolment) {
  try {
    return make_default_root({enrolment.share_paths().begin(), enrolment.share_paths().end()});
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(errno_text(ENOSPC)) != std::string_view::npos) {
      throw Error(fmt::format("the disk is full: {}", error.what()),
                  "free some space; see ssh {host} df -h");
    }
    throw Error(error.what(), "on {host}: " + error.fix());
  }
}

void install_and_start(const wire::EnrolRequest& request, wire::EnrolReport& report) {
  const wire::Enrolment& enrolment = request.enrolment();
  const std::string root = request.root().empty() ? root_for(enrolment) : request.root();
  const Fd turn = take_turn(root);
  const std::string folder = agent_folder(root, enrolment);
  remove_other_agents(root, enrolment);
  try {
    const std::string programs = install_programs(own_folder(), root);
    if (const auto note = ensure_lingering()) report.add_notes(*note);
    report.set_started(ensure_agent(root, enrolment, programs));
    prune_programs(root);
  } catch (const Error& error) {
    if (!recorded_programs(folder)) remove_tree(folder);
    remove_root_if_unused(root);
    throw explained(error, root);
  }
}

void allow_revival(const wire::EnrolRequest& request, wire::EnrolReport& report) {
  if (request.revival_public_key().empty()) return;
  try {
    allow_revival_key(request.enrolment().cluster(), request.revival_public_key());
    report.set_revivable(true);
  } catch (const Error& error) {
    report.add_notes(
        fmt::format("{}; so after a reboot, run: beoctl node add {{host}}", error.what()));
  }
}

}  // namespace

int enrol_main() {
  std::signal(SIGPIPE, SIG_IGN);
  wire::EnrolReport report;
  try {
    wire::EnrolRequest request = read_request();
    put_working_address_first(*request.mutable_enrolment());
    install_and_start(request, report);
    allow_revival(request, report);
  } catch (const Error& error) {
    report.mutable_failure()->set_cause(error.what());
    report.mutable_failure()->set_fix(error.fix());
  }
  std::string answer(enrol_report_marker);
  wire::append_frame(answer, report);
  return write_all(STDOUT_FILENO, answer) && !report.has_failure() ? 0 : exit_code::failure;
}

}  // namespace beo
