#include "daemon/controller/nodes/pending_handshakes.h"

#include <algorithm>

namespace beo::controller {

std::optional<int> PendingHandshakes::add(const std::string& address, int socket) {
  std::optional<int> ousted;
  if (count_ >= most_) {
    const auto crowded =
        std::ranges::max_element(by_address_, {}, [](const auto& it) { return it.second.size(); });
    ousted = crowded->second.front();
    remove(std::string(crowded->first), *ousted);
  }
  by_address_[address].push_back(socket);
  ++count_;
  return ousted;
}

void PendingHandshakes::remove(const std::string& address, int socket) {
  const auto found = by_address_.find(address);
  if (found == by_address_.end()) return;
  count_ -= std::erase(found->second, socket);
  if (found->second.empty()) by_address_.erase(found);
}

}  // namespace beo::controller
