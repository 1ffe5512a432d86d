// The doctor's MPI program:  beo-trial LIBRARY version|exchange|measure
#include <cstdio>
#include <string>

#include "daemon/trial/exercises.h"
#include "lib/base/error.h"
#include "lib/diagnosis/doctor/trial_words.h"

int main(int argc, char** argv) try {
  namespace word = beo::doctor::trial_word;
  using beo::trial::say;
  if (argc != 3) throw beo::usage_error("this program is started by beoctl, not by hand");
  const std::string task = argv[2];
  beo::trial::Mpi mpi(argv[1]);
  if (task == "version") {
    say(mpi.version());
    return 0;
  }
  say(word::init);
  mpi.init();
  say(word::exchange + (" " + std::to_string(mpi.size)));
  beo::trial::exchange(mpi);
  if (task == word::measure) {
    say(word::measure);
    beo::trial::measure(mpi);
  }
  say(word::finalize);
  mpi.finalize();
  say(word::done);
  return 0;
} catch (const std::exception& error) {
  fprintf(stderr, "%s\n", error.what());
  return beo::exit_code::failure;
}
