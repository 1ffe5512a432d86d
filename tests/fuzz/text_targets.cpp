#include <algorithm>
#include <optional>
#include <set>

#include "lib/base/error.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/config/config.h"
#include "lib/diagnosis/launch/libraries.h"
#include "lib/hosts/machinefile.h"
#include "lib/schedule/tasks.h"
#include "lib/system/mounts.h"
#include "lib/telemetry/processes.h"
#include "lib/telemetry/procfs.h"
#include "tests/fuzz/targets.h"

namespace beo::fuzz {
namespace {

// A refusal is an Error with words. Any other exception is a fault.
template <typename Parse>
auto unless_refused(Parse parse) -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const Error& error) {
    require(*error.what() != '\0', "a refusal says why");
    return std::nullopt;
  }
}

// With a byte-order mark and CRLF. Nothing for input that is not plain ASCII lines.
std::optional<std::string> from_windows(std::string_view text) {
  std::string saved = "\xef\xbb\xbf";
  for (const char letter : text) {
    if ((letter < ' ' || letter > '~') && letter != '\n' && letter != '\t') return std::nullopt;
    if (letter == '\n') saved += '\r';
    saved += letter;
  }
  return saved;
}

void check_host_list(std::string_view input) {
  const auto hosts = unless_refused([&] { return expand_hosts(input, {{"g", {"a1", "a2"}}}); });
  if (!hosts) return;
  const std::set<std::string> names(hosts->begin(), hosts->end());
  require(!names.empty() && names.size() == hosts->size() && names.size() <= max_hosts,
          "hosts are distinct and within the limit");
  for (const std::string& name : names) {
    require(name[0] != '-' && name.find_first_of(" \t\n;'\"$`\\") == name.npos,
            "a name is safe for ssh");
  }
  const auto again = expand_hosts(fold_hosts(*hosts));
  require(std::set(again.begin(), again.end()) == names, "folding loses nothing");
}

std::optional<std::string> normal_machinefile(std::string_view text) {
  const auto file = unless_refused([&] { return parse_machinefile(text, "hosts"); });
  if (!file) return std::nullopt;
  require(!file->entries.empty(), "a machinefile has a host");
  std::vector<HostSlots> hosts;
  for (const MachineEntry& entry : file->entries) {
    require(entry.slots > 0 && entry.slots <= max_total_slots, "counts are within the limit");
    std::ignore = parse_user_binding(entry.binding);
    hosts.push_back({entry.host, entry.slots});
  }
  return write_machinefile(hosts, Dialect::openmpi);
}

void check_machinefile(std::string_view input) {
  const auto normal = normal_machinefile(input);
  if (normal) require(normal_machinefile(*normal) == normal, "what is written reads the same");
  if (const auto saved = from_windows(input))
    require(normal_machinefile(*saved) == normal, "line ends do not matter");
}

void check_config(std::string_view input) {
  const auto read = [](std::string_view text) {
    return unless_refused([&] { return parse_config(text, "beo.toml"); });
  };
  const auto config = read(input);
  require(!config || config->down_after <= config->lost_after, "a node is down before it is lost");
  if (const auto saved = from_windows(input))
    require(read(*saved) == config, "line ends do not matter");
}

void check_flag_value(std::string_view input) {
  require(parse_duration(input).value_or(Millis(0)) >= Millis(0), "no duration is negative");
  if (const auto size = parse_size(input))
    require(!format_size(*size).empty(), "a size has a form");
  require(printable(printable(input)) == printable(input), "printable text stays as it is");
  const auto tasks = unless_refused([&] { return indexes_of(parse_array(input)); });
  if (!tasks) return;
  require(!tasks->empty() && tasks->size() <= max_tasks &&
              std::ranges::adjacent_find(*tasks, std::greater_equal()) == tasks->end(),
          "tasks ascend and are within the limit");
  require(indexes_of(array_with(*tasks)) == *tasks, "an array keeps its tasks");
}

void check_proc_file(std::string_view input) {
  const size_t lines = std::ranges::count(input, '\n') + 1;
  require(parse_proc_stat(input).size() <= lines && parse_net_dev(input).size() <= lines &&
              parse_diskstats(input).size() <= lines,
          "a line gives one entry at most");
  const MemoryUse memory = parse_meminfo(input);
  require(memory.used <= memory.total && memory.swap_used <= memory.swap_total,
          "no more memory is used than there is");
  for (const float load : parse_loadavg(input)) require(load >= 0, "no load is negative");
  if (const auto process = parse_process_stat(input))
    require(input.find(process->name) != input.npos, "a process's name is from its line");
  require(is_under("/mirror/a", MountTable(input).mount_of("/mirror/a").point),
          "a path lies under its mount");
  std::ignore = parse_exports(input);
  std::ignore = parse_loader_trace(input);
}

}  // namespace

std::vector<Target> text_targets() {
  std::string process = "12 (a b) c) S";
  for (int field = 4; field <= 52; ++field) process += " " + std::to_string(field);
  return {
      {"host_list",
       check_host_list,
       {"node[1-4,7],gpu1", "r[01-03]n[8-11].lan,@g", "me@a[9-10] b,10.0.0.[1-3]", "fe80::1%eth0"}},
      {"machinefile",
       check_machinefile,
       {"a:2\nb:4 # two\n\nc\n", "rank:2", "a slots=2 max_slots=4\nme@b port=22 count=3\n",
        "a:2 binding=user:0,1+2,4-5 user=me\n10.0.0.1:3\nn[1-2]:2\n[::1]:2\n",
        std::string("\xff\xfe"
                    "a\0:\0"
                    "2\0",
                    8)}},
      {"config",
       check_config,
       {"[share]\npaths = [\"/mirror\", '/b']\n[nodes]\ndown_after = \"5s\" # c\nlost_after = "
        "'1m'\n",
        "network.port = 7477\nmpi = { finalize_cure = false }\n[logs]\njob_limit = \"1.5G\"\n",
        "[groups]\nfast = \"n[1-4]\"\nall = [\n\"@fast\", \"\"\"g1\"\"\",\n]\n[metrics]\naddress = "
        "'0.0.0.0'\n"}},
      {"flag_value",
       check_flag_value,
       {"1h30m", "1-00:00:00", "1.5GiB", "0,5,10-90:10%8", "a\x1b[31m\xc3\xa9\xe2\x80"}},
      {"proc_file",
       check_proc_file,
       {"cpu  1 2 3 4 5 6 7 8 9 10\ncpu0 1 2 3 4 5 6 7 8 9 10\nintr 5\n",
        "0.50 1.25 2.00 1/200 99\n",
        "MemTotal: 900 kB\nMemAvailable: 500 kB\nSwapTotal: 9 kB\nSwapFree: 4 kB\n",
        "Inter-| Receive\n face |bytes\n  eth0: 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16\n",
        " 8 0 sda 1 2 3 4 5 6 7 8 9 10 11\n", process,
        "1 0 8:1 / / rw - ext4 a rw\n2 1 0:5 /x /mirror\\040b ro shared:1 - nfs4 h:/m rw\n",
        "/mirror 10.0.0.0/24(rw) \\\n b(ro)\n\"/a b\" *(ro)\n",
        "\tlibm.so.6 => /lib/libm.so.6 (0x7f)\n\tlibx.so => not found\n",
        "./a: /lib/libc.so.6: version `GLIBC_2.99' not found (required by ./a)\n"}}};
}

}  // namespace beo::fuzz
