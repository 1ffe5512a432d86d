// What beo-trial prints, a line at a time, and the doctor reads.
#pragma once

namespace beo::doctor::trial_word {

// Each rank says which phase it enters.
inline constexpr const char* init = "init";
inline constexpr const char* exchange = "exchange";  // SIZE
inline constexpr const char* measure = "measure";
inline constexpr const char* finalize = "finalize";
inline constexpr const char* done = "done";

inline constexpr const char* awaits = "awaits";  // RANK
inline constexpr const char* heard = "heard";    // RANK
inline constexpr const char* link = "link";      // RANK NANOSECONDS BYTES_PER_SECOND
inline constexpr const char* links = "links";    // COUNT, of the whole job

}  // namespace beo::doctor::trial_word
