// IPv4 only, because Hydra speaks nothing else.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace beo {

struct Subnet {
  uint32_t base = 0;  // host byte order
  int prefix = 32;

  [[nodiscard]] bool contains(std::string_view address) const;
};

// "10.0.0.0/24", or a bare address as its /32.
[[nodiscard]] std::optional<Subnet> parse_subnet(std::string_view text);

[[nodiscard]] bool is_loopback(std::string_view address);

struct Interface {
  std::string name;  // the device, without an alias's ":1"
  std::string address;
  int prefix = 32;
};

// Each address of this machine's interfaces that are up, loopback included.
[[nodiscard]] std::vector<Interface> local_interfaces();

// The one that carries MPI when `subnet` is chosen for it.
[[nodiscard]] std::optional<Interface> interface_in(std::string_view subnet);

}  // namespace beo
