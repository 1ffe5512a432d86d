#pragma once

#include <string>
#include <vector>

#include "lib/base/error.h"
#include "lib/base/text.h"
#include "lib/hosts/hostlist.h"

namespace beo {

[[nodiscard]] inline Error unknown_node(const std::string& name,
                                        const std::vector<std::string>& known) {
  return Error(printable(name) + " is not a node of this cluster, which has " + fold_hosts(known),
               "check the name, or: beoctl node add " + shell_quote(name));
}

}  // namespace beo
