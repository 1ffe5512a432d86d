#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>

#include "lib/base/error.h"
#include "lib/base/os/files.h"

namespace beo::testing {

// A temporary folder that goes away with the test.
class Scratch {
 public:
  Scratch() {
    std::string name = std::filesystem::temp_directory_path() / "beo-test-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw_errno("cannot create " + name);
    path_ = name;
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }

  // Creates the file and the folders above it.
  std::string write(const std::string& name, std::string_view content, mode_t mode = 0600) const {
    const auto file = path_ / name;
    std::filesystem::create_directories(file.parent_path());
    replace_file(file, content, mode);
    return file;
  }

 private:
  std::filesystem::path path_;
};

// The text of the Error that `action` throws, as a user would see it.
template <typename Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.render();
  }
  return "(no error)";
}

}  // namespace beo::testing
