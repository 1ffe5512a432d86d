#include "daemon/controller/output/output_files.h"

#include <sys/wait.h>

#include <csignal>

#include "lib/base/error.h"
#include "lib/base/log.h"

namespace beo::controller {
namespace {

// The log is kept from the stored cursor on, so that must not fall far behind.
constexpr uint64_t most_unstored = 1 << 20;

// The next tick tries again.
void attempt(uint64_t job, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    log("job {}: -o: {}", job, error.what());
  }
}

}  // namespace

OutputFiles::OutputFiles(Store& store, StartWriter start_writer)
    : store_(store), start_writer_(std::move(start_writer)) {
  for (const auto& [job, cursor] : store_.output_cursors()) files_[job] = {cursor, cursor.offset()};
}

std::vector<uint64_t> OutputFiles::jobs() const {
  std::vector<uint64_t> jobs;
  jobs.reserve(files_.size());
  for (const auto& [job, file] : files_) jobs.push_back(job);
  return jobs;
}

std::optional<uint64_t> OutputFiles::unwritten_from(uint64_t job) const {
  const auto file = files_.find(job);
  if (file == files_.end() || file->second.cursor.is_complete()) return std::nullopt;
  return file->second.stored_offset;
}

void OutputFiles::begin(uint64_t job) {
  const auto [file, is_new] = files_.try_emplace(job);
  if (!is_new) return;
  store_cursor(job, file->second);
  start_writer(job, file->second);
}

void OutputFiles::advance(uint64_t job, const wire::OutputCursor& cursor) {
  const auto found = files_.find(job);
  if (found == files_.end()) return;
  File& file = found->second;
  file.cursor = cursor;
  if (cursor.offset() > file.stored_offset + most_unstored) store_cursor(job, file);
}

void OutputFiles::forget(uint64_t job) {
  const auto file = files_.extract(job);
  if (!file) return;
  if (!file.mapped().cursor.is_complete() && writers_.contains(file.mapped().writer))
    ::kill(file.mapped().writer, SIGKILL);
  attempt(job, [&] { store_.remove_output_cursor(job); });
}

// If the controller dies before the job's end is on record, the next one checks the file again.
void OutputFiles::store_cursor(uint64_t job, File& file) {
  if (file.cursor.is_complete()) return;
  attempt(job, [&] {
    store_.save_output_cursor(job, file.cursor);
    file.stored_offset = file.cursor.offset();
  });
}

void OutputFiles::start_writer(uint64_t job, File& file) {
  attempt(job, [&] { writers_.insert(file.writer = start_writer_(job, file.cursor)); });
}

void OutputFiles::tick() {
  for (auto& [job, file] : files_) {
    if (file.cursor.offset() != file.stored_offset) store_cursor(job, file);
    if (!file.cursor.is_complete() && !writers_.contains(file.writer)) start_writer(job, file);
  }
  // Last, which leaves a tick for the last words of a writer that has exited.
  std::erase_if(writers_, [](pid_t pid) { return waitpid(pid, nullptr, WNOHANG) != 0; });
}

}  // namespace beo::controller
