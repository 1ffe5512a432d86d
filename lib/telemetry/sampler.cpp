#include "lib/telemetry/sampler.h"

#include <algorithm>
#include <utility>

#include "lib/base/os/files.h"
#include "lib/telemetry/sysfs.h"

namespace beo {
namespace {

// Drivers may load after the agent has started, and a card may join a bond.
constexpr auto survey_period = std::chrono::seconds(60);

// A counter that went back has wrapped or was reset, and tells nothing about this interval.
uint64_t growth(uint64_t before, uint64_t after) { return after > before ? after - before : 0; }

void set_shares(const CpuTicks& before, const CpuTicks& after, wire::CpuUse& use) {
  // iowait alone may go back in normal running, when the kernel books it as idle after all.
  const uint64_t resting = growth(before.idle + before.iowait, after.idle + after.iowait);
  const uint64_t iowait = std::min(resting, growth(before.iowait, after.iowait));
  const uint64_t user = growth(before.user, after.user);
  const uint64_t system = growth(before.system, after.system);
  const bool was_reset = after.user < before.user || after.system < before.system;
  const uint64_t total = user + system + resting;
  if (was_reset || total == 0) return;
  const auto percent = [&](uint64_t ticks) {
    return static_cast<float>(100 * static_cast<double>(ticks) / static_cast<double>(total));
  };
  use.set_user_percent(percent(user));
  use.set_system_percent(percent(system));
  use.set_iowait_percent(percent(iowait));
}

void add_cpus(const TicksByCpu& before, const TicksByCpu& after,
              const std::vector<uint32_t>& allowed, wire::Sample& sample) {
  float busy = 0;
  for (const auto& [cpu, ticks] : after) {
    if (!allowed.empty() && !std::ranges::binary_search(allowed, cpu)) continue;
    wire::CpuUse& use = *sample.add_cpus();
    use.set_cpu(cpu);
    if (const auto old = before.find(cpu); old != before.end()) set_shares(old->second, ticks, use);
    busy += use.user_percent() + use.system_percent();
  }
  if (!sample.cpus().empty()) {
    sample.set_cpu_percent(std::min(100.0F, busy / static_cast<float>(sample.cpus_size())));
  }
}

// Device by device, so that one that comes or goes does not look like traffic.
Traffic per_second(const TrafficByDevice& before, const TrafficByDevice& after,
                   const std::vector<std::string>& devices, double seconds) {
  if (seconds <= 0) return {};
  Traffic sum;
  for (const auto& device : devices) {
    const auto old = before.find(device);
    const auto now = after.find(device);
    if (old == before.end() || now == after.end()) continue;
    sum.in += growth(old->second.in, now->second.in);
    sum.out += growth(old->second.out, now->second.out);
  }
  const auto rate = [&](uint64_t bytes) {
    return static_cast<uint64_t>(std::min(static_cast<double>(bytes) / seconds, 1e18));
  };
  return {rate(sum.in), rate(sum.out)};
}

std::vector<std::string> names_of(const TrafficByDevice& devices) {
  std::vector<std::string> names;
  names.reserve(devices.size());
  for (const auto& device : devices) names.push_back(device.first);
  return names;
}

bool same_names(const TrafficByDevice& a, const TrafficByDevice& b) {
  return std::ranges::equal(a, b, [](const auto& x, const auto& y) { return x.first == y.first; });
}

}  // namespace

Sampler::Sampler(std::vector<uint32_t> allowed_cpus, std::string proc_root, std::string sys_root)
    : allowed_cpus_(std::move(allowed_cpus)),
      proc_root_(std::move(proc_root)),
      sys_root_(std::move(sys_root)) {
  std::ranges::sort(allowed_cpus_);
}

std::string Sampler::read_proc(const char* name) const {
  return try_read_file(proc_root_ + "/" + name).value_or("");
}

Sampler::Counters Sampler::read_counters(Time now) const {
  return {now, parse_proc_stat(read_proc("stat")), parse_net_dev(read_proc("net/dev")),
          parse_diskstats(read_proc("diskstats"))};
}

void Sampler::survey_if_stale(const Counters& counters, Time now) {
  if (surveyed_ && now - *surveyed_ < survey_period &&
      same_names(counters.interfaces, previous_.interfaces) &&
      same_names(counters.disks, previous_.disks)) {
    return;
  }
  surveyed_ = now;
  interfaces_ = counted_interfaces(sys_root_, names_of(counters.interfaces));
  disks_ = counted_disks(sys_root_, names_of(counters.disks));
  sensors_ = cpu_sensors(sys_root_);
}

wire::Sample Sampler::sample(Time now) {
  Counters counters = read_counters(now);
  survey_if_stale(counters, now);
  wire::Sample sample;
  add_cpus(previous_.cpus, counters.cpus, allowed_cpus_, sample);

  const auto loads = parse_loadavg(read_proc("loadavg"));
  sample.set_load1(loads[0]);
  sample.set_load5(loads[1]);
  sample.set_load15(loads[2]);

  const MemoryUse memory = parse_meminfo(read_proc("meminfo"));
  sample.set_memory_bytes(memory.total);
  sample.set_memory_used_bytes(memory.used);
  sample.set_swap_bytes(memory.swap_total);
  sample.set_swap_used_bytes(memory.swap_used);

  const double seconds = std::chrono::duration<double>(now - previous_.time.value_or(now)).count();
  const Traffic network =
      per_second(previous_.interfaces, counters.interfaces, interfaces_, seconds);
  sample.set_network_receive_bytes_per_second(network.in);
  sample.set_network_send_bytes_per_second(network.out);
  const Traffic disk = per_second(previous_.disks, counters.disks, disks_, seconds);
  sample.set_disk_read_bytes_per_second(disk.in);
  sample.set_disk_write_bytes_per_second(disk.out);

  if (const auto degrees = hottest(sensors_)) sample.set_temperature_celsius(*degrees);
  previous_ = std::move(counters);
  return sample;
}

}  // namespace beo
