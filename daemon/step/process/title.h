#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>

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

}  // namespace beo::step
