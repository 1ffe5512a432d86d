#include "daemon/step/shared_memory.h"

#include <fmt/core.h>
#include <unistd.h>

#include "lib/base/files.h"
#include "lib/pmi/notes.h"

namespace beo::step {

std::string shared_memory_of(const std::string& step_folder) {
  return fmt::format("/dev/shm/beo-{:016x}", std::hash<std::string>()(step_folder));
}

void remove_shared_memory(const std::string& step_folder) {
  remove_tree(shared_memory_of(step_folder));
  for (const std::string& name : list_folder(step_folder)) {
    for (const char* prefix : pmi::shared_memory_prefixes) {
      if (name.starts_with(prefix)) unlink(("/dev/shm/" + name).c_str());
    }
  }
}

}  // namespace beo::step
