#include <fmt/core.h>

#include <cerrno>

#include "cli/copy/copy.h"
#include "cli/flags/host_flags.h"
#include "cli/print/json.h"
#include "cli/print/print.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/hosts/by_cause.h"

namespace beo::cli {
namespace {

Error failure_of(const CopyResult& result, bool gathers) {
  const std::string cause = result.error->what();
  const bool needs_root = !gathers && cause.ends_with(errno_text(EACCES));
  return Error(
      fmt::format("not copied {} {{host}}: {}", gathers ? "from" : "to", cause),
      needs_root
          ? "to write as root: tar c FILE... | beoctl exec --sudo -w {hosts} tar xo -C FOLDER"
          : result.error->fix());
}

int cp(const Arguments& arguments) {
  std::vector<std::string> sources = arguments.operands;
  const std::string destination = sources.back();
  sources.pop_back();
  if (sources.empty() || destination.empty())
    throw usage_error("cp needs FILE... and DEST", "for example: beoctl cp data /tmp/");
  client::Head head;
  const bool gathers = arguments.has("--gather");
  for (const std::string& path : gathers ? sources : std::vector{destination}) {
    if (path.find(':') >= path.find('/')) continue;
    throw usage_error("cp takes no NODE: before a path",
                      "choose nodes with -w; for a name with a colon, write ./" + printable(path));
  }
  const auto results = (gathers ? copy_from_nodes : copy_to_nodes)(
      head, on_every_node(arguments, head), sources, destination);
  std::vector<HostError> reports;
  std::vector<HostError> errors;
  for (const CopyResult& result : results) {
    if (result.error) {
      errors.push_back({result.node, failure_of(result, gathers)});
      continue;
    }
    const std::string place = gathers && results.size() > 1
                                  ? destination + (destination.ends_with('/') ? "" : "/") + "NODE"
                                  : result.path;
    reports.push_back(
        {result.node, Error(fmt::format("{{host}}: {}, {}, {} {}", count_of(result.files, "file"),
                                        format_size(result.bytes), gathers ? "in" : "at", place))});
  }
  if (arguments.has("--json")) {
    print(to_json(results));
  } else {
    for (const Error& report : fold_by_cause(reports)) print(printable(report.what()) + "\n");
  }
  for (const Error& error : fold_by_cause(errors)) complain(error);
  return errors.empty() ? 0 : exit_code::failure;
}

}  // namespace

Command cp_command() {
  return {"cp",
          "FILE... DEST",
          "Copy files and folders to every node's own disk.\n"
          "Each node's copy is checked, and appears only when it is whole. "
          "A DEST that ends with / is a folder,\n"
          "and is created.",
          "beoctl cp data /tmp/",
          {{{"-w"}, "HOSTS", "only these nodes"},
           {{"-x"}, "HOSTS", "not these"},
           {{"--gather"}, "", "fetch the FILEs from each node instead, into DEST/NODE"},
           {{"-r"}, "", "changes nothing: folders are always copied whole"},
           json_flag()},
          cp};
}

}  // namespace beo::cli
