#include "daemon/step/workload.h"

#include <fcntl.h>

#include "lib/base/os/files.h"
#include "lib/wire/problem.h"
#include "lib/wire/step_facts.h"

namespace beo::step {

std::string Context::write(const std::string& name, std::string_view text) const {
  std::string path = folder + "/" + name;
  make_folders(parent_of(path));
  if (!write_all(open_file(path, O_WRONLY | O_CREAT | O_TRUNC, 0700).get(), text))
    throw_errno("cannot write " + path + " on {host}");
  return listable_folder + "/" + name;
}

void Context::report_ready(uint32_t master_port) {
  wire::StepEvent event;
  event.set_master_port(master_port);
  event.set_ready(true);
  uplink.report(std::move(event));
}

void Context::report_refusal(const Error& error) {
  wire::StepEvent event;
  *event.mutable_refusal() = wire::to_problem(error);
  uplink.report(std::move(event));
}

void Context::report_breakdown(const Error& error) {
  // The order to stop may overtake the news of what caused it, so a cause counts while settling.
  if (shutdown.has_begun() && (shutdown.is_orderly() || shutdown.is_signalling(Clock::now())))
    return;
  wire::StepEvent event;
  *event.mutable_breakdown() = wire::to_problem(error);
  uplink.report(std::move(event));
  shutdown.begin(wire::stop_after_failure(), Clock::now());
}

}  // namespace beo::step
