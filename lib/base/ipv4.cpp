#include "lib/base/ipv4.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>

#include <array>
#include <bit>

#include "lib/base/text.h"

namespace beo {
namespace {

std::optional<uint32_t> parse_address(std::string_view text) {
  in_addr address{};
  if (inet_pton(AF_INET, std::string(text).c_str(), &address) != 1) return std::nullopt;
  return ntohl(address.s_addr);
}

}  // namespace

bool Subnet::contains(std::string_view address) const {
  const auto number = parse_address(address);
  return number && (prefix == 0 || (*number ^ base) >> (32 - prefix) == 0);
}

std::optional<Subnet> parse_subnet(std::string_view text) {
  const size_t slash = text.find('/');
  const auto base = parse_address(text.substr(0, slash));
  const auto prefix = slash == std::string_view::npos ? 32 : parse_integer(text.substr(slash + 1));
  if (!base || !prefix || *prefix < 0 || *prefix > 32) return std::nullopt;
  return Subnet{*base, static_cast<int>(*prefix)};
}

bool is_loopback(std::string_view address) { return Subnet{127U << 24, 8}.contains(address); }

std::vector<Interface> local_interfaces() {
  std::vector<Interface> found;
  ifaddrs* list = nullptr;
  if (getifaddrs(&list) != 0) return found;
  for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != AF_INET) continue;
    if ((entry->ifa_flags & IFF_UP) == 0) continue;
    std::array<char, INET_ADDRSTRLEN> text{};
    const auto* const address = reinterpret_cast<const sockaddr_in*>(entry->ifa_addr);
    inet_ntop(AF_INET, &address->sin_addr, text.data(), text.size());
    const std::string label = entry->ifa_name;
    const auto* const mask = reinterpret_cast<const sockaddr_in*>(entry->ifa_netmask);
    found.push_back({label.substr(0, label.find(':')), text.data(),
                     mask == nullptr ? 32 : std::popcount(mask->sin_addr.s_addr)});
  }
  freeifaddrs(list);
  return found;
}

std::optional<Interface> interface_in(std::string_view subnet) {
  const auto network = parse_subnet(subnet);
  for (const Interface& interface : local_interfaces()) {
    if (network && network->contains(interface.address)) return interface;
  }
  return std::nullopt;
}

}  // namespace beo
