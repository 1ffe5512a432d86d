#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <string_view>

namespace beo {

// The 128-bit xxHash of a file that comes in pieces.
class FileHash {
 public:
  FileHash();
  ~FileHash();

  void add(std::string_view data);

  // And starts anew.
  [[nodiscard]] std::string finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Of the first `bytes` of a file, or of as many as can be read.
[[nodiscard]] std::string hash_of_start(int file, off_t bytes);

}  // namespace beo
