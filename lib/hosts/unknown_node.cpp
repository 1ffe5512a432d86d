#include "lib/hosts/unknown_node.h"

#include <algorithm>

#include "lib/base/text.h"
#include "lib/hosts/hostlist.h"

namespace beo {
namespace {

std::string significant_digits(std::string name) {
  std::erase_if(name, [](unsigned char it) { return std::isdigit(it) == 0; });
  return name.erase(0, name.find_first_not_of('0'));
}

}  // namespace

Error unknown_node(const std::string& name, const std::vector<std::string>& known) {
  // "node7" is another machine than "node1", and no slip for it.
  const std::string digits = significant_digits(name);
  std::vector<std::string> alike;
  std::ranges::copy_if(known, std::back_inserter(alike), [&](const std::string& it) {
    return digits.empty() || significant_digits(it) == digits;
  });
  const auto guess = nearest(name, alike);
  return Error(printable(name) + " is not a node of this cluster, which has " + fold_hosts(known) +
                   (guess ? "; did you mean " + *guess + "?" : ""),
               "check the name, or: beoctl node add " + shell_quote(name));
}

}  // namespace beo
