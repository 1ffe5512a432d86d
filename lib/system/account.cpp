#include "lib/system/account.h"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <optional>

#include "lib/base/os/process.h"

namespace beo {
namespace {

std::optional<std::string> account_field(char* passwd::* field) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> storage;
  getpwuid_r(geteuid(), &entry, storage.data(), storage.size(), &found);
  if (found == nullptr) return std::nullopt;
  return entry.*field;
}

}  // namespace

std::string user_name() {
  return account_field(&passwd::pw_name).value_or(std::to_string(geteuid()));
}

std::string home_folder() {
  if (const auto home = variable("HOME")) return *home;
  return account_field(&passwd::pw_dir).value_or("");
}

}  // namespace beo
