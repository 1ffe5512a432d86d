#include "daemon/step/limits/memory_watch.h"

#include <csignal>

#include "lib/base/error.h"
#include "lib/base/files.h"
#include "lib/base/text.h"

namespace beo::step {
namespace {

// A large process takes seconds to die.
constexpr size_t readings_kept = 5;
// The kernel picks the largest process. One this small was not its choice.
constexpr uint64_t least_plausible_bytes = 8 << 20;

}  // namespace

uint64_t MemoryWatch::read_number(const std::string& file, std::string_view key) const {
  const std::string text = try_read_file(proc_root_ + file).value_or("");
  for (const auto line : split(text, '\n')) {
    if (!line.starts_with(key)) continue;
    const auto words = split_words(line.substr(key.size()));
    if (!words.empty()) return parse_integer(words[0]).value_or(0);
  }
  return 0;
}

void MemoryWatch::tick(Time now) {
  if (now < next_reading_) return;
  next_reading_ = now + std::chrono::seconds(1);
  kills_.push_back(read_number("/vmstat", "oom_kill "));
  if (kills_.size() > readings_kept) kills_.pop_front();
}

void MemoryWatch::examine(wire::RankExit& exit) const {
  // A wrapper script passes its program's signal on as a code.
  const bool killed =
      exit.signal() == SIGKILL || exit.exit_code() == exit_code::signal_base + SIGKILL;
  if (!killed || exit.out_of_memory() || exit.victim() ||
      exit.peak_memory_bytes() < least_plausible_bytes)
    return;
  if (kills_.empty() || read_number("/vmstat", "oom_kill ") == kills_.front()) return;
  exit.set_out_of_memory(true);
  exit.set_node_memory_bytes(read_number("/meminfo", "MemTotal:") * 1024);
}

}  // namespace beo::step
