#include "daemon/controller/jobs/share_needs.h"

#include <algorithm>

#include "lib/base/environment.h"
#include "lib/base/text.h"
#include "lib/system/mounts.h"
#include "lib/wire/job_facts.h"

namespace beo::controller {

void note_share_needs(wire::JobSpec& spec, const wire::Settings& settings) {
  spec.clear_share_paths();
  spec.mutable_demand()->clear_shares();
  spec.mutable_demand()->clear_brushed_shares();
  // A shell is how one mends a share.
  if (spec.skip_checks() || spec.demand().takes_no_slot()) return;
  *spec.mutable_share_paths() = settings.share_paths();
  // These are searched, and UCX looks for its configuration in the home directory.
  const Environment environment(spec.command().environment());
  const std::string searched =
      environment.get("PATH").value_or("") + ":" + environment.get("LD_LIBRARY_PATH").value_or("") +
      ":" + (wire::may_run_mpi(spec) ? environment.get("HOME").value_or("") : "");
  for (const std::string& share : settings.share_paths()) {
    const auto is_on_it = [&](std::string_view path) { return is_under(path, share); };
    if (is_on_it(spec.command().directory()) || is_on_it(spec.mpi()) ||
        std::ranges::any_of(spec.command().argv(), is_on_it)) {
      spec.mutable_demand()->add_shares(share);
    } else if (std::ranges::any_of(split(searched, ':'), is_on_it)) {
      spec.mutable_demand()->add_brushed_shares(share);
    }
  }
}

}  // namespace beo::controller
