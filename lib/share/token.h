// The proof that a node sees the head's share: it reads what the head has just written, and the
// head reads its reply. Every name is new, so no cache can know it.
// A look at the share is the cheap form: it writes nothing, and shows a hang.
#pragma once

#include <string>
#include <string_view>

#include "lib/base/os/fd.h"
#include "lib/wire/probe.pb.h"

namespace beo {

inline constexpr std::string_view token_folder_prefix = ".beo-check-";

// The head's side. The folder goes with the object.
class PlantedToken {
 public:
  explicit PlantedToken(const std::string& share);
  PlantedToken(const PlantedToken&) = delete;
  ~PlantedToken();

  [[nodiscard]] const wire::Planted& report() const { return report_; }
  [[nodiscard]] wire::Collected collect() const;

 private:
  [[nodiscard]] int plant_in(const std::string& place);

  wire::Planted report_;
  Fd locked_;
};

[[nodiscard]] wire::Visited visit_token(const wire::Token& token);
[[nodiscard]] wire::LockTried try_token_lock(const wire::Token& token);

// Writes nothing, and always asks the server, so it hangs if the share does.
[[nodiscard]] wire::ShareLook look_at_share(const std::string& path);

}  // namespace beo
