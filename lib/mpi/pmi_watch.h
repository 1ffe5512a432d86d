#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "lib/wire/job.pb.h"

namespace beo {

// Reads along with what a rank says to its proxy, in PMI's version 1 or 2, to learn how far it got.
class PmiWatch {
 public:
  void scan(std::string_view bytes);

  [[nodiscard]] wire::MpiPhase phase() const { return phase_; }
  [[nodiscard]] int64_t abort_code() const { return abort_code_; }

  // Otherwise the words came from the library that is preloaded into ranks of Open MPI.
  [[nodiscard]] bool is_from_mpich() const { return is_from_mpich_; }

  [[nodiscard]] bool has_spawned() const { return has_spawned_; }

 private:
  void apply(std::string_view command);

  std::string pending_;
  bool version2_ = false;
  bool has_spawned_ = false;
  bool is_from_mpich_ = false;
  wire::MpiPhase phase_ = wire::BEFORE_INIT;
  int64_t abort_code_ = 1;
};

}  // namespace beo
