// The process that writes a job's -o file. The file may lie on a share that hangs, so the
// controller never touches it. The writer is a viewer of the job that reports how far it has come;
// the controller stores that cursor, and starts another writer from there if this one dies.
#pragma once

#include <sys/types.h>

#include <string>

#include "lib/wire/job.pb.h"
#include "lib/wire/output.pb.h"

namespace beo::controller {

inline constexpr std::string_view file_writer_command = "write-output";

// The writer is a child of the caller, and dies with it.
[[nodiscard]] pid_t start_file_writer(const std::string& socket, uint64_t job,
                                      const wire::JobSpec& spec, const wire::OutputCursor& cursor);

// `beod write-output`. It reads a wire::WriterOrder from stdin.
void run_file_writer();

}  // namespace beo::controller
