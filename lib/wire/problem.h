#pragma once

#include "lib/base/error.h"
#include "lib/wire/job.pb.h"

namespace beo::wire {

inline Problem to_problem(const Error& error) {
  Problem problem;
  problem.set_cause(error.what());
  problem.set_fix(error.fix());
  problem.set_code(error.code());
  return problem;
}

inline Error to_error(const Problem& problem) {
  return Error(problem.cause(), problem.fix(), problem.code());
}

}  // namespace beo::wire
