// Tells whether a node sees the very file that the head sees, at a cost that does not grow with
// the file's size.
#pragma once

#include <optional>
#include <string>

#include "lib/base/error.h"
#include "lib/wire/step.pb.h"

namespace beo {

// Returns an errno. A file that cannot be read has no hash.
[[nodiscard]] int view_file(const std::string& path, wire::FileView& view);

// A file that has changed since the head looked at it, at `seen_ns`, counts as the same: it may be
// a log that another job is writing.
[[nodiscard]] bool is_the_same(const wire::FileView& at_head, const wire::FileView& here,
                               int64_t seen_ns);

// Looks at the file here, and says how it differs.
[[nodiscard]] std::optional<Error> compare_file(const wire::FileView& at_head, int64_t seen_ns);

}  // namespace beo
