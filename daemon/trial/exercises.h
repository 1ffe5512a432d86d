#pragma once

#include <string>

#include "daemon/trial/library.h"

namespace beo::trial {

void say(const std::string& line);

// Sends a large message to both neighbours in a ring, checks theirs, and joins a barrier.
void exchange(const Mpi& mpi);

// Times pairs of ranks, one pair at a time so that none disturbs another.
void measure(const Mpi& mpi);

}  // namespace beo::trial
