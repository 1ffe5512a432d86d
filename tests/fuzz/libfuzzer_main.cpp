// `BEO_FUZZ=NAME fuzzer CORPUS` runs one target, and puts its seeds there first. Without the
// variable, it lists the names.
#include <cstdio>
#include <cstdlib>

#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "tests/fuzz/targets.h"

namespace {
void (*chosen_check)(std::string_view) = nullptr;
}

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const auto name = beo::variable("BEO_FUZZ");
  const std::string corpus = (*argv)[*argc - 1];
  for (const beo::fuzz::Target& target : beo::fuzz::all_targets()) {
    if (!name) puts(target.name.c_str());
    if (target.name != name) continue;
    chosen_check = target.check;
    for (size_t i = 0; i < target.seeds.size() && beo::file_exists(corpus + "/."); ++i)
      beo::replace_file(corpus + "/seed" + std::to_string(i), target.seeds[i]);
    return 0;
  }
  if (name) fprintf(stderr, "there is no target %s\n", name->c_str());
  exit(name ? 2 : 0);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  chosen_check({data, size});
  return 0;
}
