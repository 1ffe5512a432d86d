// Moves the bytes of `cp` through the controller and the nodes' probes. A node that fails holds up
// no other.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/copy/result.h"
#include "lib/client/probe_talk.h"
#include "lib/copy/sender.h"
#include "lib/wire/copy.pb.h"

namespace beo::cli {

// Where `cp` writes, decided from where its destination leads on each node.
struct Whereabouts {
  std::string node;
  std::string boot_id;
  wire::Location location;
};

// One place, which one node writes for all that see it.
struct Destination {
  std::string writer;
  wire::Location location;
  std::vector<std::string> nodes;
  wire::Receive receive;
};

// A share is written by the head, whose view of it is the true one.
[[nodiscard]] std::vector<Destination> destinations_of(const std::vector<Whereabouts>& all,
                                                       const std::string& head);

struct CopyCall {
  std::string destination;  // as typed
  size_t sources = 0;
  std::string folder_name;     // if the only source is a folder
  bool only_contents = false;  // and it ends with a dot
};

// Fills in `receive`. Throws if the copy would go into the destination on some nodes, and become it
// on others.
void choose_folders(std::vector<Destination>& destinations, const CopyCall& call);

// Returns why a destination failed, by its index.
[[nodiscard]] std::map<size_t, Error> scatter(client::ProbeTalk& talk, CopySender& sender,
                                              const std::vector<Destination>& destinations);

// Into FOLDER/NODE.
[[nodiscard]] std::vector<CopyResult> gather(client::ProbeTalk& talk,
                                             const std::vector<std::string>& nodes,
                                             const wire::Offer& offer, const std::string& folder);

}  // namespace beo::cli
