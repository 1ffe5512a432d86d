#include "lib/base/random.h"

#include <fmt/core.h>
#include <unistd.h>

#include "lib/base/error.h"

namespace beo {
namespace {

void fill(void* buffer, size_t size) {
  if (getentropy(buffer, size) != 0) throw_errno("cannot get random numbers");
}

}  // namespace

std::string random_bytes(size_t count) {
  std::string bytes(count, '\0');
  fill(bytes.data(), count);
  return bytes;
}

uint64_t random_number() {
  uint64_t number = 0;
  fill(&number, sizeof number);
  return number;
}

std::string random_hex() { return fmt::format("{:016x}", random_number()); }

}  // namespace beo
