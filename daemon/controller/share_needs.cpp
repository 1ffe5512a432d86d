#include "daemon/controller/share_needs.h"

#include <algorithm>

#include "lib/state/mounts.h"

namespace beo::controller {

void note_share_needs(wire::JobSpec& spec, const wire::Settings& settings) {
  spec.clear_share_paths();
  spec.mutable_demand()->clear_shares();
  // A shell is how one mends a share.
  if (spec.skip_checks() || spec.demand().takes_no_slot()) return;
  *spec.mutable_share_paths() = settings.share_paths();
  for (const std::string& share : settings.share_paths()) {
    const auto is_on_it = [&](const std::string& path) { return is_under(path, share); };
    if (is_on_it(spec.command().directory()) || is_on_it(spec.mpirun()) ||
        std::ranges::any_of(spec.command().argv(), is_on_it)) {
      spec.mutable_demand()->add_shares(share);
    }
  }
}

}  // namespace beo::controller
