#pragma once

#include <string>
#include <string_view>

namespace beo {

// A controller with this last argument exits if the cluster is stopped. Only it can be sure of
// that, since the marker changes only under its lock.
inline constexpr std::string_view unless_stopped_argument = "unless-stopped";

// The files through which clients and the controller find each other.
struct ControllerFolder {
  std::string root;

  [[nodiscard]] std::string path() const { return root + "/controller"; }
  [[nodiscard]] std::string socket() const { return path() + "/socket"; }
  [[nodiscard]] std::string log() const { return path() + "/controller.log"; }
  [[nodiscard]] std::string database() const { return path() + "/beo.db"; }
  [[nodiscard]] std::string job_logs() const { return path() + "/jobs"; }
  // A wire::Settings.
  [[nodiscard]] std::string settings() const { return path() + "/settings"; }
  // A wire::Problem: why the controller could not start.
  [[nodiscard]] std::string failure() const { return path() + "/failure"; }
  // Exists from `beoctl down` until the next start.
  [[nodiscard]] std::string stopped() const { return path() + "/stopped"; }
};

}  // namespace beo
