#pragma once

#include <string>

#include "lib/base/fd.h"
#include "lib/base/poller.h"
#include "lib/mpi/pmi_watch.h"

namespace beo::step {

// Passes PMI between a rank and its proxy unchanged, and so sees MPI_Init, MPI_Abort and
// MPI_Finalize.
class PmiRelay {
 public:
  explicit PmiRelay(Fd proxy);

  // The end to give to the rank.
  [[nodiscard]] Fd take_rank_end() { return std::move(rank_end_); }

  void arm(Poller& poller);

  // Passes on the rank's last words, and lets the proxy see it go.
  void close();

  [[nodiscard]] const PmiWatch& watch() const { return watch_; }

  // The proxy of MPICH 5 leaves a file in /tmp if its job does not end well.
  void remove_proxys_file() const;

 private:
  void transfer();

  Fd proxy_;
  Fd rank_;
  Fd rank_end_;
  std::string to_proxy_;
  std::string to_rank_;
  PmiWatch watch_;
  std::string proxys_file_;
};

}  // namespace beo::step
