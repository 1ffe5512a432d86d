#include "lib/enrol/verdicts.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "lib/base/architecture.h"
#include "lib/base/text.h"
#include "lib/enrol/scripts.h"
#include "lib/install/enrol_report.h"
#include "lib/wire/frame.h"

namespace beo {
namespace {

constexpr const char* upgrade_or_rebuild =
    "upgrade the system on {host}, or build beoctl there and name that install with --agent PATH";

std::string architecture_name(std::string_view elf) {
  const auto architecture = architecture_of(elf);
  return architecture ? architecture->name() : "";
}

// The highest number that follows `prefix` anywhere in the text.
int highest_after(std::string_view text, std::string_view prefix) {
  int highest = 0;
  for (size_t at = text.find(prefix); at != std::string_view::npos; at = text.find(prefix)) {
    text.remove_prefix(at + prefix.size());
    int number = 0;
    std::from_chars(text.data(), text.data() + text.size(), number);
    highest = std::max(highest, number);
  }
  return highest;
}

std::string last_between(std::string_view text, std::string_view before, std::string_view after) {
  const size_t start = text.rfind(before);
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + before.size());
  const size_t end = text.find(after);
  return end == std::string_view::npos ? "" : printable(text.substr(0, end));
}

// By Debian's rule for naming library packages, and its exceptions.
std::string package_of(const std::string& library) {
  if (library.starts_with("libcrypto.so.")) return package_of("libssl" + library.substr(9));
  if (library == "libgcc_s.so.1") return "libgcc-s1";
  const size_t dot = library.find(".so.");
  if (dot == std::string::npos || dot == 0) return library;
  const bool ends_in_digit = library[dot - 1] >= '0' && library[dot - 1] <= '9';
  return library.substr(0, dot) + (ends_in_digit ? "-" : "") + library.substr(dot + 4);
}

Error failure_to_run(const SshResult& result) {
  const auto said = [&](std::string_view words) {
    return result.err.find(words) != std::string::npos;
  };
  if (const auto version = last_between(result.err, "version `", "' not found"); !version.empty()) {
    return Error("its system is too old: its libraries lack " + version, upgrade_or_rebuild);
  }
  const auto library = last_between(result.err, "loading shared libraries: ", ": cannot open");
  if (!library.empty()) {
    return Error("the library " + library + " is missing",
                 "ssh -t {host} sudo apt install " + shell_quote(package_of(library)));
  }
  const std::string full = printable(fact(result.out, "full"));
  if (!full.empty() || said("No space left on device") || said("Disk quota exceeded")) {
    return Error("the disk is full: no room for the agent" + (full.empty() ? "" : " in " + full),
                 "free some space; see ssh {host} df -h");
  }
  if (!fact(result.out, "noexec").empty()) {
    return Error("it has no writable folder from which programs may run",
                 "ssh -t {host} sudo install -d -m 1777 /var/lib/beo");
  }
  if (result.status == exit_code::not_found && said("/beod: ")) {
    return Error("its system lacks glibc's loader, which the agent needs",
                 "install a system based on glibc, such as Debian, on {host}");
  }
  return Error("the agent's program did not run: " + last_words(result),
               "check that this works: ssh {host} /bin/sh -c true");
}

}  // namespace

Platform needs_of(const Kit& kit) {
  // The names of the symbol versions that a program needs stand in its string table.
  constexpr std::string_view version_name("\0GLIBC_2.", 9);
  Platform needs;
  for (const auto& file : kit.files) {
    if (file.name == "beod") needs.architecture = architecture_name(file.content);
    needs.glibc = std::max(needs.glibc, highest_after(file.content, version_name));
  }
  return needs;
}

Survey read_survey(const SshResult& result) {
  if (result.out.find("\nbeoctl-fact boot ") == std::string::npos) {
    throw Error("the login works, but commands do not run: " + last_words(result),
                "check its login shell and start-up files: ssh {host} /bin/sh -c true");
  }
  Survey survey{.boot_id = printable(fact(result.out, "boot")),
                .kit_root = fact(result.out, "kit"),
                .has_mpi = parse_integer(fact(result.out, "mpi")) > 0 ||
                           !fact(result.out, "mpiexec").empty()};
  if (survey.boot_id.empty()) {
    throw Error("it does not run Linux, or /proc is not mounted", "ssh {host} uname -a");
  }
  std::string header;
  const std::string numbers = fact(result.out, "elf");
  for (const auto number : split_words(numbers)) {
    header += static_cast<char>(parse_integer(number).value_or(0));
  }
  survey.platform = {architecture_name(header),
                     highest_after(fact(result.out, "glibc"), "glibc 2.")};
  const std::string connection = fact(result.out, "ssh");
  survey.head_address = connection.substr(0, connection.find(' '));
  return survey;
}

std::optional<Error> misfit(const Platform& node, const Platform& kit) {
  if (!node.architecture.empty() && !kit.architecture.empty() &&
      node.architecture != kit.architecture) {
    return Error(fmt::format("another CPU architecture: its system is {}, and the agent is {}",
                             node.architecture, kit.architecture),
                 "build and install beoctl on {host}, copy that install here, and name it with "
                 "--agent PATH");
  }
  if (node.glibc != 0 && node.glibc < kit.glibc) {
    return Error(fmt::format("its system is too old: it has glibc 2.{}, and the agent needs 2.{}",
                             node.glibc, kit.glibc),
                 upgrade_or_rebuild);
  }
  return std::nullopt;
}

size_t choose_kit(const Platform& node, const std::vector<Platform>& kits) {
  const auto fit =
      std::ranges::find_if(kits, [&](const Platform& kit) { return !misfit(node, kit); });
  if (fit != kits.end()) return fit - kits.begin();
  const auto nearest = std::ranges::find(kits, node.architecture, &Platform::architecture);
  throw Error(*misfit(node, nearest != kits.end() ? *nearest : kits.front()));
}

wire::EnrolReport read_report(const SshResult& result) {
  const size_t marker = result.out.find(enrol_report_marker);
  if (marker == std::string::npos) throw failure_to_run(result);
  wire::FrameReader reader;
  reader.feed(std::string_view(result.out).substr(marker + enrol_report_marker.size()));
  const auto frame = reader.next();
  const auto report = frame ? wire::parse<wire::EnrolReport>(*frame) : std::nullopt;
  if (!report) throw Error("the agent's answer is garbled", "beoctl node add {host}");
  return *report;
}

std::string last_words(const SshResult& result) {
  const std::string_view text = trim(trim(result.err).empty() ? result.out : result.err);
  if (!text.empty()) return printable(text.substr(text.rfind('\n') + 1, 300));
  return result.status < 0 ? "killed by a signal" : fmt::format("exit code {}", result.status);
}

std::optional<size_t> RollCall::earlier_twin(size_t index, const std::string& machine) {
  std::unique_lock lock(mutex_);
  entries_[index].machine = machine;
  changed_.notify_all();
  for (size_t earlier = 0; earlier < index; ++earlier) {
    const Entry& entry = entries_[earlier];
    changed_.wait(lock, [&] {
      return entry.finished || (!entry.machine.empty() && entry.machine != machine);
    });
    if (entry.enrolled && entry.machine == machine) return earlier;
  }
  return std::nullopt;
}

void RollCall::finish(size_t index, bool enrolled) {
  const std::lock_guard lock(mutex_);
  entries_[index].finished = true;
  entries_[index].enrolled = enrolled;
  changed_.notify_all();
}

}  // namespace beo
