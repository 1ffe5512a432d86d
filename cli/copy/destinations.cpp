#include "cli/copy/destinations.h"

#include <array>
#include <map>

#include "lib/base/error.h"
#include "lib/base/files.h"
#include "lib/hosts/hostlist.h"

namespace beo::cli {

std::vector<Destination> destinations_of(const std::vector<Whereabouts>& all,
                                         const std::string& head) {
  std::vector<Destination> destinations;
  std::map<std::string, size_t> by_place;
  for (const auto& [node, boot_id, location] : all) {
    const bool on_share = !location.share().empty();
    const std::string place = on_share                     ? location.path()
                              : !location.remote().empty() ? "remote " + location.remote()
                                                           : boot_id + " " + location.path();
    const auto [entry, is_new] = by_place.try_emplace(place, destinations.size());
    if (is_new) destinations.push_back({on_share ? head : node, location});
    destinations[entry->second].nodes.push_back(node);
  }
  return destinations;
}

void choose_folders(std::vector<Destination>& destinations, const CopyCall& call) {
  const bool must_be_folder =
      call.sources > 1 || call.destination.ends_with('/') || name_of(call.destination) == ".";
  // Otherwise repeating `cp data /tmp/data` would make /tmp/data/data.
  const bool is_namesake =
      !call.folder_name.empty() && name_of(call.destination) == call.folder_name;
  std::array<std::vector<std::string>, 2> by_way;
  for (auto& [writer, location, nodes, receive] : destinations) {
    const bool goes_in =
        !call.only_contents && (must_be_folder || (location.is_folder() && !is_namesake));
    receive.set_folder(goes_in ? location.path() : parent_of(location.path()));
    receive.set_name(goes_in ? call.folder_name : name_of(location.path()));
    receive.set_is_one_folder(!call.folder_name.empty());
    receive.set_only_contents(call.only_contents);
    receive.set_make_folder(must_be_folder);
    std::ranges::copy(nodes, std::back_inserter(by_way[goes_in ? 1 : 0]));
  }
  if (by_way[0].empty() || by_way[1].empty()) return;
  throw Error(
      "nothing copied: " + call.destination + " is a folder on " + fold_hosts(by_way[1]) +
          ", but not on " + fold_hosts(by_way[0]),
      "to copy into it everywhere, write " + call.destination + "/; or choose nodes with -w");
}

}  // namespace beo::cli
