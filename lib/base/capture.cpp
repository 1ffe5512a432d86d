#include "lib/base/capture.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "lib/base/error.h"
#include "lib/base/fd.h"
#include "lib/base/process.h"

namespace beo {

Captured capture(const std::vector<std::string>& argv, const std::vector<std::string>& environment,
                 size_t most_bytes) {
  Pipe pipe = make_pipe();
  const auto words = exec_array(argv);
  const auto variables = exec_array(environment);
  std::vector<int> descriptors{-1, pipe.write.get(), pipe.write.get()};
  const pid_t pid = fork();
  if (pid < 0) throw_errno("cannot start " + argv[0]);
  if (pid == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    arrange_descriptors(descriptors);
    execve(words[0], words.data(), variables.data());
    _exit(exit_code::not_found);
  }
  pipe.write.reset();
  std::string text = read_all(pipe.read.get(), "the output of " + argv[0], most_bytes);
  return {wait_for(pid), std::move(text)};
}

}  // namespace beo
