#pragma once

namespace beo {

// What the preloaded library prints for a rank, and what lessens that rank's blame.
inline constexpr const char* crash_words = "beoctl: this rank crashed inside the MPI library\n";

}  // namespace beo
