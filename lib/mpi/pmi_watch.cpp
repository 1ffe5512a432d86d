#include "lib/mpi/pmi_watch.h"

#include "lib/base/text.h"

namespace beo {
namespace {

constexpr size_t longest_command = 1 << 20;
constexpr size_t length_digits = 6;  // before each command of version 2

std::string_view field(std::string_view command, std::string_view key) {
  for (size_t at = command.find(key); at != std::string_view::npos;
       at = command.find(key, at + 1)) {
    if (at != 0 && command[at - 1] != ' ' && command[at - 1] != ';') continue;
    const std::string_view value = command.substr(at + key.size());
    return value.substr(0, value.find_first_of(" ;"));
  }
  return {};
}

}  // namespace

void PmiWatch::scan(std::string_view bytes) {
  pending_ += bytes;
  std::string_view rest = pending_;
  for (;;) {
    size_t start = 0;
    size_t end = rest.find('\n');
    if (version2_) {
      if (rest.size() < length_digits) break;
      start = length_digits;
      end = start + std::max<int64_t>(0, parse_integer(trim(rest.substr(0, start))).value_or(0));
    }
    if (end > rest.size()) break;
    const std::string_view command = rest.substr(start, end - start);
    rest.remove_prefix(version2_ ? end : end + 1);
    apply(command);
  }
  pending_ = rest.size() > longest_command ? "" : std::string(rest);
}

void PmiWatch::apply(std::string_view command) {
  if (command.starts_with("mcmd=spawn") || command.starts_with("cmd=spawn")) has_spawned_ = true;
  if (phase_ == wire::ABORTED || !command.starts_with("cmd=")) return;
  const std::string_view name = field(command, "cmd=");
  if (name == "init") {
    phase_ = wire::INITIALIZED;
    version2_ = field(command, "pmi_version=") == "2";
    is_from_mpich_ = !field(command, "pmi_version=").empty();
  } else if (name == "finalize") {
    phase_ = wire::FINALIZED;
  } else if (name == "abort") {
    phase_ = wire::ABORTED;
    abort_code_ = parse_integer(field(command, "exitcode=")).value_or(1);
  }
}

}  // namespace beo
