#pragma once

#include <string>

namespace beo::cli {

// `beoctl complete LINE`, which the shells' scripts call. Its first line says who finds the
// candidates: "words", or the shell as "files", "folders", "programs" or "machines". The second is
// the word being typed, and each of the others a whole candidate, a tab and a description.
[[nodiscard]] std::string complete(const std::string& line);

}  // namespace beo::cli
