#include "lib/hosts/machinefile.h"

#include <fmt/core.h>

#include <unordered_map>

#include "lib/base/error.h"
#include "lib/base/os/files.h"
#include "lib/base/text.h"
#include "lib/hosts/machine_line.h"
#include "lib/hosts/plain_text.h"

namespace beo {
namespace {

constexpr size_t most_machinefile_bytes = size_t{16} << 20;

// Takes a file's lines in order, since a /* comment may span several.
class CommentStripper {
 public:
  std::string strip(std::string_view line, int number) {
    constexpr std::string_view no_break_space = "\xc2\xa0";  // comes with text from web pages
    std::string kept;
    while (!line.empty()) {
      if (open_since_ != 0) {
        const size_t end = line.find("*/");
        if (end == std::string_view::npos) break;
        line.remove_prefix(end + 2);
        open_since_ = 0;
      } else if (line.starts_with('#') || line.starts_with("//")) {
        break;
      } else if (line.starts_with("/*") || line.starts_with(no_break_space)) {
        if (line[0] == '/') open_since_ = number;
        kept += ' ';
        line.remove_prefix(2);
      } else {
        kept += line[0];
        line.remove_prefix(1);
      }
    }
    return kept;
  }

  // The line on which a comment began that has not ended, or 0.
  [[nodiscard]] int open_since() const { return open_since_; }

 private:
  int open_since_ = 0;
};

// A setting may be given on any of a host's lines, but not in two ways.
template <typename Value>
void merge_setting(MachineEntry& entry, const MachineEntry& repeat, Value MachineEntry::* setting,
                   std::string_view name) {
  if (repeat.*setting == Value{}) return;
  if (entry.*setting != Value{} && entry.*setting != repeat.*setting) {
    throw usage_error(fmt::format("{} already has another {}", entry.host, name),
                      fmt::format("give it once, on line {}", entry.line));
  }
  entry.*setting = repeat.*setting;
}

void merge(MachineEntry& entry, const MachineEntry& repeat) {
  merge_setting(entry, repeat, &MachineEntry::max_slots, "max_slots");
  merge_setting(entry, repeat, &MachineEntry::user, "user");
  merge_setting(entry, repeat, &MachineEntry::port, "port");
  merge_setting(entry, repeat, &MachineEntry::binding, "binding");
  entry.slots += repeat.slots;
  entry.counted = true;
  if (entry.max_slots && *entry.max_slots < entry.slots) {
    throw usage_error(
        fmt::format("the lines of {} add up to {} slots, above its max_slots of {}", entry.host,
                    entry.slots, *entry.max_slots),
        fmt::format("write one line:  {0} slots={1} max_slots={1}", entry.host, entry.slots));
  }
}

// Gathers lines into one entry a host.
class EntryCollector {
 public:
  explicit EntryCollector(const std::string& source) : source_(source) {}

  void add_line(std::string_view line, int number) {
    try {
      std::vector<std::string> warnings;
      for (auto& entry : parse_machine_line(line, warnings)) {
        entry.line = number;
        add(std::move(entry));
      }
      for (const auto& warning : warnings) warn(number, warning);
    } catch (const Error& error) {
      throw usage_error(fmt::format("{}:{}: {}\n{}", source_, number, error.what(), excerpt(line)),
                        error.fix());
    }
  }

  Machinefile finish() {
    if (file_.entries.empty()) {
      throw usage_error(source_ + " names no hosts", "write one per line, like  node1:4");
    }
    if (!scattered_.empty()) {
      warn(first_scattered_line_,
           fmt::format("the lines of {} are not next to each other and were merged, so the rank "
                       "order changed: each host's ranks are consecutive",
                       fold_hosts(scattered_)));
    }
    return std::move(file_);
  }

 private:
  void add(MachineEntry entry) {
    total_slots_ += entry.slots;
    const auto [place, is_new] = places_.emplace(entry.host, file_.entries.size());
    if (total_slots_ > max_total_slots || places_.size() > max_hosts) {
      throw usage_error(
          fmt::format("the file has more than {} hosts or {} slots", max_hosts, max_total_slots),
          "check its ranges and counts");
    }
    if (is_new) {
      file_.entries.push_back(std::move(entry));
      return;
    }
    merge(file_.entries[place->second], entry);
    if (place->second + 1 != file_.entries.size()) {
      if (scattered_.empty()) first_scattered_line_ = entry.line;
      scattered_.push_back(entry.host);
    }
  }

  void warn(int number, std::string_view text) {
    file_.warnings.push_back(fmt::format("{}:{}: {}", source_, number, text));
  }

  const std::string& source_;
  Machinefile file_;
  std::unordered_map<std::string, size_t> places_;
  int total_slots_ = 0;
  std::vector<std::string> scattered_;  // one warning covers them all: round-robin files have many
  int first_scattered_line_ = 0;
};

}  // namespace

Machinefile parse_machinefile(std::string_view text, const std::string& source) {
  const std::string plain = plain_text(text, source);
  EntryCollector collector(source);
  CommentStripper comments;
  int number = 0;
  for (const auto raw : split(plain, '\n')) {
    const std::string line = comments.strip(raw, ++number);
    if (!trim(line).empty()) collector.add_line(trim(line), number);
  }
  if (comments.open_since() != 0) {
    throw usage_error(
        fmt::format("{}:{}: this /* comment never ends", source, comments.open_since()),
        "end it with */");
  }
  return collector.finish();
}

Machinefile read_machinefile(const std::string& path) {
  return parse_machinefile(read_file(path, most_machinefile_bytes), path);
}

std::string write_machinefile(const std::vector<HostSlots>& hosts, Dialect dialect) {
  std::string text;
  for (const auto& [host, slots] : hosts) {
    if (slots < 1) continue;
    if (dialect == Dialect::mpich && is_ipv6(host)) {
      throw Error("MPICH cannot use the IPv6 address " + host, "give that node an IPv4 address");
    }
    text += fmt::format("{}{}{}\n", host, dialect == Dialect::mpich ? ":" : " slots=", slots);
  }
  return text;
}

}  // namespace beo
