// What the fixtures share within one run of the test program.
#pragma once

#include <string>

namespace beo::testing {

// A temporary folder, made on first use. When the test program ends, also by a crash, a janitor
// stops the practice clusters in it and removes it.
const std::string& run_folder();

// A real install, which the build makes and all tests share.
std::string prefix();

// Creates the folder, with the built programs and the scripts.
void make_work_folder(const std::string& path);

// Prints every *.log at any depth under `folder`.
void print_logs(const std::string& folder);

}  // namespace beo::testing
