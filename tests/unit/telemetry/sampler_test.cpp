#include "lib/telemetry/sampler.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "lib/telemetry/sysfs.h"
#include "tests/unit/scratch.h"

namespace beo {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;

// A made-up /proc and /sys, sampled every two seconds.
class Node : public ::testing::Test {
 protected:
  void proc(const std::string& name, std::string_view text) { root_.write("proc/" + name, text); }
  void sys(const std::string& name, std::string_view text = "") {
    root_.write("sys/" + name, text);
  }
  [[nodiscard]] std::string sys_root() const { return root_.path() / "sys"; }
  wire::Sample sample() { return sampler_.sample(now_ += 2s); }

  void network(const TrafficByDevice& interfaces) {
    std::string text = "Inter-|   Receive   |  Transmit\n face |bytes packets|bytes packets\n";
    for (const auto& [name, bytes] : interfaces) {
      text += fmt::format("{:>6}:{} 9 0 0 0 0 0 0 {} 9 0 0 0 0 0 0\n", name, bytes.in, bytes.out);
    }
    proc("net/dev", text);
  }

  testing::Scratch root_;
  Time now_;
  Sampler sampler_{{2, 0}, root_.path() / "proc", sys_root()};
};

TEST_F(Node, SharesOutTheTimeOfTheAllowedCpus) {
  proc("stat", "cpu  9 9 9 9\ncpu0 100 0 0 0\ncpu1 0 0 0 0\ncpu2 0 0 0 0\nintr 1 2\n");
  const auto first = sample();
  EXPECT_EQ(first.cpus_size(), 2);
  EXPECT_EQ(first.cpu_percent(), 0);

  proc("stat", "cpu0 140 10 10 10 5 5 5 15 40 0\ncpu1 100 0 0 0\ncpu2 10 0 0 90\n");
  const auto second = sample();
  ASSERT_EQ(second.cpus_size(), 2);
  EXPECT_FLOAT_EQ(second.cpus(0).user_percent(), 50);
  EXPECT_FLOAT_EQ(second.cpus(0).system_percent(), 20);
  EXPECT_FLOAT_EQ(second.cpus(0).iowait_percent(), 5);
  EXPECT_EQ(second.cpus(1).cpu(), 2);
  EXPECT_FLOAT_EQ(second.cpu_percent(), 40);
}

TEST_F(Node, CopesWithACpuThatGoesAndComesBack) {
  proc("stat", "cpu0 0 0 0 0\ncpu2 0 0 0 0\n");
  sample();
  proc("stat", "cpu0 50 0 0 50\n");
  const auto without = sample();
  EXPECT_EQ(without.cpus_size(), 1);
  EXPECT_FLOAT_EQ(without.cpu_percent(), 50);
  proc("stat", "cpu0 50 0 0 50\ncpu2 9000 0 0 0\n");
  EXPECT_EQ(sample().cpu_percent(), 0);
}

TEST_F(Node, CopesWithTicksThatGoBack) {
  proc("stat", "cpu0 100 0 0 100 100\ncpu2 500 0 0 500\n");
  sample();
  proc("stat", "cpu0 150 0 0 200 50\ncpu2 1 0 5 1\n");
  const auto after = sample();
  EXPECT_FLOAT_EQ(after.cpus(0).user_percent(), 50);
  EXPECT_EQ(after.cpus(0).iowait_percent(), 0);
  EXPECT_EQ(after.cpus(1).system_percent(), 0);
}

TEST_F(Node, ReportsLoadAndMemory) {
  proc("loadavg", "1.50 0.25 12.00 2/300 4711\n");
  proc("meminfo",
       "MemTotal:  1000 kB\nMemFree: 100 kB\nMemAvailable:\t600 kB\nSwapTotal: 50 kB\n"
       "SwapFree: 40 kB\n");
  const auto now = sample();
  EXPECT_THAT((std::array{now.load1(), now.load5(), now.load15()}), ElementsAre(1.5, 0.25, 12));
  EXPECT_EQ(now.memory_bytes(), 1000 * 1024);
  EXPECT_EQ(now.memory_used_bytes(), 400 * 1024);
  EXPECT_EQ(now.swap_bytes(), 50 * 1024);
  EXPECT_EQ(now.swap_used_bytes(), 10 * 1024);
  EXPECT_EQ(parse_meminfo("MemTotal: 10 kB\nMemFree: 1 kB\nCached: 7 kB\n").used, 2048);
  EXPECT_EQ(parse_meminfo("MemTotal: 10 kB\nMemAvailable: 11 kB\n").used, 0);
}

TEST_F(Node, ReportsNothingFromMissingOrGarbledFiles) {
  EXPECT_EQ(sample().ByteSizeLong(), 0);
  for (const char* name : {"stat", "loadavg", "meminfo", "net/dev", "diskstats"}) {
    proc(name, "nan -1 inf\ncpu\ncpux:\n:\n\n \xff");
  }
  sample();
  EXPECT_EQ(sample().ByteSizeLong(), 0);
}

TEST_F(Node, MeasuresTheNetworkThroughResetsAndNewCards) {
  sys("class/net/eth0/device");
  sys("class/net/eth1/device");
  network({{"lo", {0, 0}}, {"eth0", {5'000'000'000, 100}}});
  EXPECT_EQ(sample().network_receive_bytes_per_second(), 0);

  network({{"lo", {900, 900}}, {"eth0", {5'000'002'000, 700}}, {"eth1", {70'000, 0}}});
  const auto second = sample();
  EXPECT_EQ(second.network_receive_bytes_per_second(), 1000);
  EXPECT_EQ(second.network_send_bytes_per_second(), 300);

  network({{"lo", {900, 900}}, {"eth0", {10, 10}}, {"eth1", {70'020, 0}}});
  EXPECT_EQ(sample().network_receive_bytes_per_second(), 10);
  EXPECT_EQ(sampler_.sample(now_).network_receive_bytes_per_second(), 0);  // no time has passed
}

TEST_F(Node, CountsOnlyTheCardsUnderBondsBridgesAndVlans) {
  for (const char* entry : {"eth0/device", "eth1/device", "bond0/lower_eth0", "br0/bridge",
                            "bond0.7/lower_bond0", "lan1/device", "lan1/lower_eth1"}) {
    sys(std::string("class/net/") + entry);
  }
  sys("class/net/veth9/type", "1\n");
  EXPECT_THAT(counted_interfaces(
                  sys_root(), {"lo", "eth0", "eth1", "bond0", "bond0.7", "br0", "lan1", "veth9"}),
              ElementsAre("eth0", "eth1"));
}

TEST_F(Node, CountsAContainersVirtualLink) {
  sys("class/net/eth0/type", "1\n");
  sys("class/net/eth0.7/lower_eth0");
  sys("class/net/docker0/bridge");
  sys("class/net/wg0/type", "65534\n");
  EXPECT_THAT(counted_interfaces(sys_root(), {"lo", "eth0", "eth0.7", "docker0", "wg0", "ifb0"}),
              ElementsAre("eth0"));
}

TEST_F(Node, MeasuresWholePhysicalDisksOnce) {
  for (const char* entry : {"sda/device", "nvme0n1/device", "nvme0c0n1/device", "nvme1n1/device",
                            "cciss!c0d0/device", "dm-0/size", "loop0/size"}) {
    sys(std::string("block/") + entry);
  }
  const auto transfer = [&](int sectors) {
    std::string text;
    for (const char* name :
         {"sda", "sda1", "nvme0n1", "nvme0c0n1", "nvme1n1", "cciss/c0d0", "dm-0", "loop0"}) {
      text += fmt::format("   8   0 {} 1 1 {} 1 1 1 {} 1 0 1 1\n", name, sectors, 3 * sectors);
    }
    proc("diskstats", text);
    return sample();
  };
  EXPECT_EQ(transfer(100).disk_read_bytes_per_second(), 0);
  const auto second = transfer(102);
  EXPECT_EQ(second.disk_read_bytes_per_second(), 4 * 512);
  EXPECT_EQ(second.disk_write_bytes_per_second(), 12 * 512);
}

TEST_F(Node, ReadsThePackagesTemperatureAndNeverADisks) {
  sys("class/hwmon/hwmon0/name", "drivetemp\n");
  sys("class/hwmon/hwmon0/temp1_input", "99000\n");
  sys("class/hwmon/hwmon1/name", "coretemp\n");
  sys("class/hwmon/hwmon1/temp1_label", "Package id 0\n");
  sys("class/hwmon/hwmon1/temp1_input", "61500\n");
  sys("class/hwmon/hwmon1/temp2_label", "Core 0\n");
  sys("class/hwmon/hwmon1/temp2_input", "60000\n");
  EXPECT_THAT(cpu_sensors(sys_root()), ElementsAre(sys_root() + "/class/hwmon/hwmon1/temp1_input"));
  EXPECT_FLOAT_EQ(sample().temperature_celsius(), 61.5);
  sys("class/hwmon/hwmon1/temp1_input", "-273150\n");
  EXPECT_FALSE(sample().has_temperature_celsius());
}

TEST_F(Node, FindsAThermalZoneThatAppearsLater) {
  sys("class/thermal/thermal_zone0/type", "iwlwifi_1\n");
  sys("class/thermal/thermal_zone0/temp", "80000\n");
  EXPECT_FALSE(sample().has_temperature_celsius());
  sys("class/thermal/thermal_zone1/type", "cpu-thermal\n");
  sys("class/thermal/thermal_zone1/temp", "48000\n");
  now_ += 60s;
  EXPECT_FLOAT_EQ(sample().temperature_celsius(), 48);
}

TEST(Sampler, ReadsThisMachine) {
  const auto sample = Sampler({}).sample(Clock::now());
  EXPECT_GT(sample.cpus_size(), 0);
  EXPECT_GT(sample.memory_used_bytes(), 0);
  EXPECT_LT(sample.memory_used_bytes(), sample.memory_bytes());
}

}  // namespace
}  // namespace beo
