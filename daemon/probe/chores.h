#pragma once

#include <optional>

#include "lib/copy/receiver.h"
#include "lib/copy/sender.h"
#include "lib/wire/probe.pb.h"

namespace beo::probe {

// The requests that move files or change the node: `cp`, `node upgrade` and `up --boot`.
class Chores {
 public:
  // False if the question is none of these.
  [[nodiscard]] bool answer(const wire::ToProbe& question, wire::FromProbe& answer);

 private:
  void take_script(const wire::Script& piece, wire::FromProbe& answer);

  std::optional<CopyReceiver> receiver_;
  std::optional<CopySender> sender_;
  Fd script_;
};

}  // namespace beo::probe
