#pragma once

#include <string>

#include "daemon/trial/mpich.h"

namespace beo::trial {

void say(const std::string& line);

// Sends a large message to both neighbours in a ring, checks theirs, and joins a barrier.
void exchange(const Mpich& mpi);

// Times pairs of ranks, one pair at a time so that none disturbs another.
void measure(const Mpich& mpi);

}  // namespace beo::trial
