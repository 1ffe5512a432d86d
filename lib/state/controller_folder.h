#pragma once

#include <string>

namespace beo {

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
