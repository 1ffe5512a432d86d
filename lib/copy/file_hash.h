#pragma once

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

}  // namespace beo
