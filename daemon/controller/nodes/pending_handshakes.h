// Connections that have not yet proved a key. When there are too many, the address that has the
// most loses its oldest, so that a flood from one machine cannot keep another's agent out.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>

namespace beo::controller {

class PendingHandshakes {
 public:
  explicit PendingHandshakes(size_t most) : most_(most) {}

  // Returns the socket that must make room, which is no longer counted.
  [[nodiscard]] std::optional<int> add(const std::string& address, int socket);
  void remove(const std::string& address, int socket);

 private:
  size_t most_;
  size_t count_ = 0;
  std::map<std::string, std::deque<int>> by_address_;
};

}  // namespace beo::controller
