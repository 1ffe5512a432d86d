// `beod controller ROOT NODE_PROGRAMS [unless-stopped|for-reading]`. Any client starts it when it
// is needed.
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <string_view>

#include "daemon/controller/controller.h"
#include "daemon/controller/output/file_writer.h"
#include "lib/base/log.h"
#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/state/folder.h"
#include "lib/state/folder_lock.h"
#include "lib/state/kit.h"
#include "lib/wire/problem.h"

namespace beo::controller {
namespace {

void serve(const ControllerFolder& folder, const std::string& node_programs,
           std::string_view mode) {
  prepare_daemon();
  const auto lock = claim_folder(folder.path());
  const bool is_stopped = file_exists(folder.stopped());
  if (!lock || (is_stopped && mode == unless_stopped_argument)) return;
  [[maybe_unused]] const Fd own_kit = hold_programs(own_folder());
  [[maybe_unused]] const Fd node_kit = hold_programs(node_programs);
  open_log(folder.log());

  net::Loop loop;
  loop.on_signals({SIGTERM, SIGINT}, [&] { loop.stop(); });
  std::optional<Controller> controller;
  const auto start = [&] {
    controller.emplace(loop, folder, node_programs, is_stopped && mode == for_reading_argument);
  };
  try {
    start();
  } catch (const DamagedDatabase&) {  // a large database is checked only now
    touch(folder.check_is_due());
    start();
  }
  try {
    loop.run();
  } catch (const DamagedDatabase& error) {
    log("{}", error.what());
    touch(folder.check_is_due());
  }
  unlink(folder.socket().c_str());
  controller->prepare_exit();
  log("stopped");
  _exit(0);  // threads may be waiting for a node that is off
}

// For the client that is waiting for the socket to appear.
void leave_word(const ControllerFolder& folder, const Error& error) {
  log("failed: {}", error.what());
  try {
    replace_file(folder.failure(), wire::to_problem(error).SerializeAsString());
  } catch (const Error& also) {
    log("{}", also.what());
  }
}

}  // namespace
}  // namespace beo::controller

int main(int argc, char** argv) try {
  if (argc == 2 && argv[1] == beo::controller::file_writer_command) {
    beo::controller::run_file_writer();
    return 0;
  }
  const std::string_view mode = argc == 5 ? argv[4] : "";
  const bool has_mode = mode == beo::unless_stopped_argument || mode == beo::for_reading_argument;
  if ((argc != 4 && !has_mode) || std::string_view(argv[1]) != "controller") {
    throw beo::usage_error("this program is started by beoctl, not by hand");
  }
  const beo::ControllerFolder folder{argv[2]};
  try {
    beo::controller::serve(folder, argv[3], mode);
    return 0;
  } catch (const beo::Error& error) {
    beo::controller::leave_word(folder, error);
  } catch (const std::exception& error) {
    beo::controller::leave_word(folder, beo::Error(error.what()));
  }
  return beo::exit_code::failure;
} catch (const std::exception& error) {
  fprintf(stderr, "beod: %s\n", error.what());
  return beo::exit_code::failure;
}
