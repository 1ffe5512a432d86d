// Who may ask for what. Every request passes this one table before its handler runs.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "lib/wire/control.pb.h"

namespace beo::controller {

// Who is at the other end of a connection, as the kernel tells it.
struct Caller {
  uint32_t uid = 0;
  bool is_administrator = false;  // the user that the controller runs as
};

// The uid of the job that a user calls so.
using OwnerOf = std::function<uint32_t(const std::string& job)>;

// Throws unless the caller may ask this. `watched` is the job that the connection is watching.
void check_permission(const Caller& caller, const wire::Request& request, uint64_t watched,
                      const OwnerOf& owner_of);

}  // namespace beo::controller
