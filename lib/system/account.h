#pragma once

#include <string>

namespace beo {

// The number, for a user without a name.
[[nodiscard]] std::string user_name();

// $HOME, else the account's. Empty if there is neither.
[[nodiscard]] std::string home_folder();

}  // namespace beo
