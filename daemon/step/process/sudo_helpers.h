// The two parts that beo-step plays for sudo; see sudo.h.
#pragma once

#include <string>

namespace beo::step {

// Holds the step's socket. sudo gives its helper no argument but the prompt.
inline constexpr const char* askpass_variable = "BEO_ASKPASS";

int askpass_main(const std::string& socket);

// Runs the command, passes the step's signals on to it, and kills it if the step dies.
int guard_main(const std::string& socket, char** argv);

}  // namespace beo::step
