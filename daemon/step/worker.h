// The step's main process. It serves one job, and exits when it is released and no process is left.
#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "lib/base/os/fd.h"

namespace beo::step {

// What `ps` shows after the program's name. It is written over the program's arguments.
class Title {
 public:
  Title(char* first_argument, char* last_argument)
      : room_(first_argument, last_argument + strlen(last_argument)) {}

  void set(std::string_view text) const {
    std::ranges::fill(room_, '\0');
    text.copy(room_.data(), room_.size());
  }

 private:
  std::span<char> room_;
};

struct WorkerSetup {
  std::string folder;
  Fd listener;
  Fd agent;
  Fd keeper;  // ends if the keeper dies
  Title title;
};

// It skips the destructors of statics, which would take a tenth of a short job's time.
[[noreturn]] void run_worker(WorkerSetup setup);

}  // namespace beo::step
