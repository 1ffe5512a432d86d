#pragma once

#include <optional>

#include "lib/base/fd.h"
#include "lib/system/mounts.h"

namespace beo::step {

// Reading the mount table costs a short job a fifth of its step's time, and it seldom changes.
class MountWatch {
 public:
  [[nodiscard]] const MountTable& table();

 private:
  Fd file_;
  std::optional<MountTable> table_;
};

}  // namespace beo::step
