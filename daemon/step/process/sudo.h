// Runs a command as root. sudo gets the password from a helper that asks this step for it, once;
// on stdin it would reach the command wherever sudo needs none. A second helper, the guard, runs as
// root above the command, since the step may not signal that.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "lib/base/error.h"
#include "lib/base/os/environment.h"
#include "lib/base/os/fd.h"
#include "lib/base/os/poller.h"

namespace beo::step {

class Sudo {
 public:
  Sudo(const std::string& folder, std::string password);

  // Turns a command into the call of sudo that runs it. Root's HOME and USER replace the
  // user's, unless they were `chosen`.
  void wrap(std::vector<std::string>& argv, Environment& environment, const Environment& chosen);
  void set_pid(pid_t pid) { pid_ = pid; }

  void arm(Poller& poller);
  void signal(int number) const;

  // Sends each signal once, however often it is called.
  void stop(int number);

  // Once sudo has exited with `code`: why it never ran the command, if so.
  [[nodiscard]] std::optional<Error> refusal(int code) const;

 private:
  void accept();

  std::string path_;
  Fd listener_;
  Fd guard_;
  std::string password_;
  std::string variables_;  // for the guard, each ended by a NUL
  pid_t pid_ = 0;
  int times_asked_ = 0;
  int stopped_by_ = 0;
};

// The two parts that beo-step plays for sudo.

// Holds the step's socket. sudo gives its helper no argument but the prompt.
inline constexpr const char* askpass_variable = "BEO_ASKPASS";

int askpass_main(const std::string& socket);

// Runs the command, passes the step's signals on to it, and kills it if the step dies.
int guard_main(const std::string& socket, char** argv);

}  // namespace beo::step
