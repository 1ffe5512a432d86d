// Where `cp` writes, decided from where its destination leads on each node.
#pragma once

#include <string>
#include <vector>

#include "lib/wire/copy.pb.h"

namespace beo::cli {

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

}  // namespace beo::cli
