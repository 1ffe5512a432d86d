#include "lib/state/agent_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "lib/base/error.h"
#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/base/text.h"
#include "lib/state/folder.h"
#include "lib/state/folder_lock.h"
#include "lib/state/kit.h"
#include "lib/system/account.h"
#include "lib/system/logind.h"
#include "lib/wire/frame.h"

namespace beo {
namespace {

constexpr Millis stop_patience{5000};
constexpr Millis start_patience{15000};

std::vector<std::string> agent_environment() {
  std::vector<std::string> environment{
      "PATH=/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin", "HOME=" + home_folder(),
      "USER=" + user_name(), "LOGNAME=" + user_name()};
  std::ranges::move(own_variables({"HWLOC_"}), std::back_inserter(environment));
  return environment;
}

Error failure_to_start(const std::string& folder, const std::string& what) {
  const std::string said = try_read_file(folder + "/agent.stderr").value_or("");
  const std::string words = printable(trim(said).substr(0, 500));
  return Error("the agent " + what + (words.empty() ? "" : ": " + words),
               "read " + folder + "/agent.log");
}

// The agent is no child of ours. Its stdin is a pipe, so that its death shows at the other end.
void start_agent(const std::string& folder, const std::string& programs) {
  Pipe life = make_pipe();
  const Fd complaints = open_file(folder + "/agent.stderr", O_WRONLY | O_CREAT | O_TRUNC);
  start_daemon({.program = programs + "/beod",
                .argv = {"beod", "agent", folder},
                .environment = agent_environment(),
                .descriptors = {life.read.get(), -1, complaints.get()}});
  life.read.reset();
  const Time deadline = Clock::now() + start_patience;
  for (bool ended = false; !folder_holder(folder);) {
    if (ended) throw failure_to_start(folder, "ended as soon as it started");
    if (Clock::now() > deadline) throw failure_to_start(folder, "hangs while starting");
    pollfd reader_gone{life.write.get(), 0, 0};
    ended = poll(&reader_gone, 1, 2) > 0;
  }
}

// The record is written before the old agent is stopped, lest a full disk leave the node with
// none, and takes effect after, so that it never describes another agent than the one that runs.
void replace_record(const std::string& folder, const std::string& enrolment,
                    const std::string& programs) {
  const auto draft = [&](const char* name) { return folder + "/" + name + ".next"; };
  replace_file(draft("enrolment"), enrolment);
  unlink(draft("programs").c_str());
  if (symlink(programs.c_str(), draft("programs").c_str()) != 0) {
    throw_errno("cannot write in " + folder);
  }
  if (!stop_holder(folder, stop_patience)) {
    throw Error("the agent that runs in " + folder + " cannot be stopped", "restart the machine");
  }
  for (const char* name : {"enrolment", "programs"}) {
    if (rename(draft(name).c_str(), (folder + "/" + name).c_str()) != 0) {
      throw_errno("cannot write in " + folder);
    }
  }
}

void revive(const std::string& folder) {
  if (is_foreign_root(parent_of(parent_of(folder)))) {
    throw Error(folder + " belongs to another machine");
  }
  const Fd turn = take_turn(parent_of(folder));
  if (folder_holder(folder)) return;
  (void)load_enrolment(folder);
  const auto programs = recorded_programs(folder);
  if (!programs) throw Error(folder + " names no programs");
  start_agent(folder, *programs);
}

}  // namespace

std::string agent_folder(const std::string& root, const wire::Enrolment& enrolment) {
  const std::string name = enrolment.cluster() + "-" + enrolment.node();
  if (enrolment.cluster().empty() || enrolment.node().empty() ||
      name.find('/') != std::string::npos || printable(name) != name) {
    throw Error("'" + printable(enrolment.node()) + "' cannot be the name of a node");
  }
  return root + "/agents/" + name;
}

wire::Enrolment load_enrolment(const std::string& folder) {
  const std::string path = folder + "/enrolment";
  const auto enrolment = wire::parse<wire::Enrolment>(read_file(path));
  if (enrolment && enrolment->format() > enrolment_format) {
    throw Error(path + " was written by a newer beoctl", "add the node again from the head");
  }
  if (!enrolment || enrolment->node().empty()) {
    throw Error(path + " is damaged", "add the node again from the head");
  }
  return *enrolment;
}

std::optional<std::string> recorded_programs(const std::string& folder) {
  std::error_code failure;
  std::string programs = std::filesystem::read_symlink(folder + "/programs", failure);
  if (failure) return std::nullopt;
  return programs;
}

bool ensure_agent(const std::string& root, const wire::Enrolment& enrolment,
                  const std::string& programs) {
  wire::Enrolment stamped = enrolment;
  if (stamped.format() == 0) stamped.set_format(enrolment_format);
  const std::string record = stamped.SerializeAsString();
  const std::string folder = agent_folder(root, enrolment);
  make_folders(folder);
  const Fd turn = take_turn(parent_of(folder));
  if (try_read_file(folder + "/enrolment") != record || recorded_programs(folder) != programs) {
    replace_record(folder, record, programs);
  } else if (folder_holder(folder)) {
    return false;
  }
  start_agent(folder, programs);
  return true;
}

int revive_main(const std::string& folder) {
  try {
    std::string path = std::filesystem::absolute(folder).lexically_normal();
    if (path.ends_with('/')) path.pop_back();
    revive(path);
    return 0;
  } catch (const Error& error) {
    fmt::print(stderr, "beod: {}\n", error.what());
    return error.code();
  }
}

void become_agent(const std::string& relative) {
  const std::string folder = std::filesystem::absolute(relative);
  const std::string program = recorded_programs(folder).value_or(folder + "/programs") + "/beod";
  if (is_foreign_root(parent_of(parent_of(folder))))
    throw Error(folder + " belongs to another machine");
  if (!stop_holder(folder, stop_patience))
    throw Error("the agent in " + folder + " cannot be stopped");
  std::ignore = chdir("/");
  execve(program.c_str(), exec_array({"beod", "agent", folder}).data(),
         exec_array(agent_environment()).data());
  throw_errno("cannot start " + program);
}

void remove_agent_files(const std::string& folder) {
  if (!file_exists(folder)) return;
  const std::string root = parent_of(parent_of(folder));
  const Fd turn = take_turn(root);
  remove_tree(folder);
  prune_programs(root);
  remove_root_if_unused(root);
}

}  // namespace beo
