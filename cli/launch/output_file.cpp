#include "cli/launch/output_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <thread>

#include "cli/print/print.h"
#include "lib/base/os/files.h"
#include "lib/base/text.h"
#include "lib/client/view/background.h"
#include "lib/system/account.h"
#include "lib/wire/job_facts.h"

namespace beo::cli {
namespace {

void check_pattern(const std::string& path) {
  const std::string folder = folder_of(path);
  if (folder.find('%') != std::string::npos && !file_exists(folder))
    throw usage_error("-o can have %j only in the file's own name");
  const std::string name = name_of(path);
  for (size_t at = 0; (at = name.find('%', at)) != std::string::npos; at += 2) {
    if (name[at + 1] == 'j' || name[at + 1] == '%') continue;
    throw usage_error("-o does not know the pattern " + printable(name.substr(at, 2)),
                      "use %j for the job's id, and %% for a percent sign");
  }
}

// Before the job exists, and so before its id is known.
void check_writable(const std::string& path) {
  const Fd existing(open(wire::with_job_id(path, 0).c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
  if (!existing && (errno != ENOENT || access(folder_of(path).c_str(), W_OK | X_OK) != 0))
    throw_errno("cannot write " + path);
}

// Follows a link even to a file that is not there yet.
std::string real_name(std::filesystem::path path) {
  constexpr int most_links = 40;
  std::error_code ignored;
  for (int links = 0; links < most_links && is_symlink(path, ignored); ++links)
    path = path.parent_path() / read_symlink(path, ignored);
  return weakly_canonical(path, ignored);
}

}  // namespace

void describe_output_file(wire::JobSpec& spec, client::Head& head, const Arguments& arguments) {
  spec.clear_output_file();
  spec.clear_output_name();
  spec.clear_needs_client();
  const auto given = arguments.text("-o");
  if (!given) return;
  if (given->empty()) throw usage_error("-o needs the name of a file");
  check_pattern(*given);
  check_writable(*given);
  const std::filesystem::path path = std::filesystem::absolute(*given);
  const bool is_plain = client::names_a_plain_file(path);
  const bool is_distant = head.distant() != nullptr;
  if (is_plain) spec.set_output_name((is_distant ? host_name() + ":" : "") + real_name(path));
  if (!is_plain || is_distant) {
    spec.mutable_stdio()->set_lossless(true);
    return spec.set_needs_client(true);
  }
  spec.mutable_output_file()->set_path(path);
  spec.mutable_output_file()->set_label(arguments.has("-l"));
}

void start_output_file(client::Head& head, client::Connection& controller, wire::Job job,
                       const wire::JobSpec& spec, const Arguments& arguments) try {
  const auto given = arguments.text("-o");
  if (!given) return;
  const std::string path = wire::with_job_id(std::filesystem::absolute(*given), job.id());
  if (spec.needs_client()) client::copy_in_background(head, job.id(), path, arguments.has("-l"));
  // A job that starts at once has its file when `run -d` returns, for a `tail -f`.
  wire::Request request;
  request.set_show(std::to_string(job.id()));
  for (const Time end = Clock::now() + Millis(1000);
       spec.is_detached() && (wire::is_running(job) || job.launched()) && !file_exists(path) &&
       Clock::now() < end;
       job = head.insist(controller, request).job())
    std::this_thread::sleep_for(Millis(2));
} catch (const Error& error) {
  say("warning: " + std::string(error.what()) + "; the output is in: beoctl logs " +
      std::to_string(job.id()));
}

}  // namespace beo::cli
