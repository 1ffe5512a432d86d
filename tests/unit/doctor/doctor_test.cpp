#include <gmock/gmock.h>
#include <sys/resource.h>

#include <set>

#include "lib/base/text.h"
#include "lib/diagnosis/doctor/check.h"
#include "lib/diagnosis/doctor/reach.h"
#include "lib/diagnosis/doctor/trial_report.h"
#include "lib/diagnosis/launch/file_view.h"
#include "lib/diagnosis/launch/libraries.h"
#include "tests/unit/scratch.h"

namespace beo::doctor {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using testing::Scratch;

// "check nodes: message".
std::vector<std::string> lines_of(const Findings& findings) {
  const wire::Findings folded = findings.folded();
  std::vector<std::string> lines;
  for (const auto& it : folded.findings())
    lines.push_back(it.check() + " " + join({it.nodes().begin(), it.nodes().end()}, ",") + ": " +
                    it.message());
  return lines;
}

Check named(const std::string& name) {
  const auto checks = all_checks();
  return *std::ranges::find(checks, name, &Check::name);
}

std::vector<std::string> judged(const std::string& check, const std::vector<Facts>& facts) {
  Survey survey;
  for (size_t i = 0; i < facts.size(); ++i)
    survey.machines.push_back({"n" + std::to_string(i), facts[i], i == 0});
  Findings findings;
  named(check).judge(survey, findings);
  return lines_of(findings);
}

// Of a machine with just these files, whose loopback stands for its cluster's interface.
Facts gathered(const std::string& check, const std::map<std::string, std::string>& files) {
  const Scratch root;
  for (const auto& [path, content] : files) root.write(path, content);
  Facts facts = named(check).gather({.root = root.path(), .mpi_subnet = "127.0.0.1"});
  std::erase_if(facts.values, [](const auto& it) {
    return it.first == "address" || it.first.starts_with("other");
  });
  return facts;
}

TEST(Network, WarnsOfEachKindOfSlowLink) {
  const auto link = [](const std::string& file, const std::string& content) {
    return gathered("network", {{"sys/class/net/lo/" + file, content}});
  };
  EXPECT_THAT(
      judged("network", {link("speed", "1000\n"), link("speed", "-1\n"), link("speed", "10000\n")}),
      IsEmpty());
  EXPECT_THAT(judged("network", {link("speed", "1000\n"), link("speed", "100\n"),
                                 link("wireless/x", ""), link("type", "65534\n")}),
              ElementsAre(HasSubstr("network.slow n1"), HasSubstr("network.wireless n2"),
                          HasSubstr("network.tunnel n3")));
}

TEST(Thermal, TellsHeatFromWantOfPower) {
  const auto pi = [](const char* bits) {
    return gathered("thermal", {{"sys/devices/platform/soc/soc:firmware/get_throttled", bits}});
  };
  const auto intel = [](const char* ms) {
    return gathered(
        "thermal",
        {{"sys/devices/system/cpu/cpu3/thermal_throttle/core_throttle_total_time_ms", ms}});
  };
  const Facts alarm = gathered("thermal", {{"sys/class/hwmon/hwmon1/name", "rpi_volt\n"},
                                           {"sys/class/hwmon/hwmon1/in0_lcrit_alarm", "1\n"}});
  EXPECT_THAT(
      judged("thermal",
             {pi("0\n"), pi("50005\n"), pi("80000\n"), intel("40\n"), intel("90000\n"), alarm}),
      ElementsAre(HasSubstr("thermal.voltage n1,n5"), HasSubstr("thermal.throttled n2,n4")));
}

TEST(Gpu, ACardWithoutAFittingDriverIsNamed) {
  const Scratch root;
  const auto finding = [&](const std::map<std::string, std::string>& of_library) {
    Facts facts = named("gpu").gather({.root = root.path()});
    for (const auto& [key, value] : of_library) facts.set(key, value);
    return join(judged("gpu", {facts}), "|");
  };
  root.write("sys/bus/pci/devices/1/vendor", "0x10de\n");
  root.write("sys/bus/pci/devices/1/class", "0x040300\n");
  EXPECT_EQ(finding({}), "");
  root.write("sys/bus/pci/devices/1/class", "0x030200\n");
  EXPECT_THAT(finding({}), HasSubstr("an NVIDIA card in n0, but no driver is loaded"));
  root.write("proc/driver/nvidia/version",
             "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.54.03  Tue Jun  6\n");
  EXPECT_THAT(finding({}), ::testing::AllOf(HasSubstr("gpu.devices"),
                                            HasSubstr("libnvidia-ml.so.1 is not found")));
  EXPECT_THAT(finding({{"library", "550.90"}}),
              HasSubstr("library is 550.90 on n0, but the loaded module is 535.54.03"));
}

TEST(Gpu, ACudnnOfAnotherMajorVersionStandsOut) {
  const auto with = [](const char* cudnn) { return Facts{{{"gpus", "1"}, {"cudnn", cudnn}}}; };
  EXPECT_THAT(judged("gpu", {with("9.1"), with("9.3"), with("8.9"), with("")}),
              ElementsAre(HasSubstr("n2: cuDNN is 8.9"), HasSubstr("n3: cuDNN is not on")));
}

TEST(Cpu, ComparesOnlyWhatCompilersUse) {
  const auto cpu = [](const std::string& flags) {
    return gathered("cpu", {{"proc/cpuinfo", "model : 1\nflags\t: " + flags + "\n"}});
  };
  EXPECT_THAT(judged("cpu", {cpu("fpu avx avx2 ibrs"), cpu("avx2 avx vmx"), cpu("avx")}),
              ElementsAre(HasSubstr("cpu n2: the CPU of n2 lacks what others have: avx2\n")));
}

TEST(Limits, LockedMemoryMattersOnlyWithRdma) {
  EXPECT_FALSE(gathered("limits", {}).has("memlock"));
  EXPECT_THAT(judged("limits", {{{{"memlock", "65536"}}}}),
              ElementsAre(HasSubstr("locked memory")));
}

TEST(Reach, EveryMachineIsTriedAndTriesTheHead) {
  EXPECT_THAT(peers_of(1, 4), ElementsAre(0, 2, 3));
  for (const size_t count : {2, 64, 65, 500}) {
    std::set<size_t> tried;
    for (size_t machine = 1; machine < count; ++machine) {
      const auto peers = peers_of(machine, count);
      EXPECT_EQ(peers[0], 0);
      EXPECT_LT(peers.size(), 64);
      tried.insert(peers.begin(), peers.end());
    }
    EXPECT_EQ(tried.size(), count == 2 ? 1 : count);
  }
}

TEST(Reach, BlamesTheMachineThatAllFailuresShare) {
  const auto with = [](const std::set<std::string>& broken) {
    std::vector<Attempt> attempts;
    for (const std::string from : {"a", "b", "c", "d"}) {
      for (const std::string to : {"a", "b", "c", "d"}) {
        if (from != to)
          attempts.push_back({from, to, broken.contains(from + to) ? wire::SILENT : wire::REACHED});
      }
    }
    Findings findings;
    judge_reach(attempts, {}, findings);
    return lines_of(findings);
  };
  EXPECT_THAT(with({}), IsEmpty());
  EXPECT_THAT(with({"ab", "cb", "db"}), ElementsAre(HasSubstr("b cannot be reached on")));
  EXPECT_THAT(with({"ba", "bc", "bd"}), ElementsAre(HasSubstr("b can reach no other")));
  EXPECT_THAT(with({"ab", "cb"}), ElementsAre(HasSubstr("b cannot be reached from a,c")));
}

TEST(Speeds, NameASlowNodeOrElseThePair) {
  const auto with = [](double ab, double ac, double bc) {
    Findings findings;
    judge_speeds({{"a", "b", 5e-5, ab}, {"a", "c", 5e-5, ac}, {"b", "c", 5e-5, bc}}, findings);
    return lines_of(findings);
  };
  EXPECT_THAT(with(110e6, 80e6, 115e6), IsEmpty());
  EXPECT_THAT(with(11e6, 115e6, 11e6), ElementsAre(HasSubstr("the link of b is slow")));
  EXPECT_THAT(with(11e6, 115e6, 115e6), ElementsAre(HasSubstr("between a and b")));
}

TEST(Trial, AHangIsLaidOnThoseFurthestBehind) {
  TrialReport report({"a", "b", "c"});
  report.add_output(0, "init\nexchange 3\nfinalize\n");
  report.add_output(1, "init\nexch");
  report.add_output(1, "ange 3\nawaits 0\nawaits 2\nheard 0\n");
  report.add_output(2, "init\nexchange 3\nUCX says something\n");
  Findings findings;
  report.judge({}, true, findings);
  EXPECT_THAT(lines_of(findings), ElementsAre("trial.exchange b,c: a small MPI program hangs while "
                                              "exchanging messages on b,c\nb has nothing from c"));
}

TEST(LoaderTrace, GivesWhatIsFoundMissingAndTooOld) {
  const Libraries libraries = parse_loader_trace(
      "/a b/p: /lib/libc.so.6: version `GLIBC_2.38' not found (required by /a b/p)\n"
      "/a b/p: /lib/libz.so: weak version `Z' not found (required by /a b/p)\n"
      "ERROR: ld.so: object 'x' from LD_PRELOAD cannot be preloaded: ignored.\n"
      "\tlinux-vdso.so.1 (0x00007ffc)\n\tlibf.so => not found\n\tlibf.so => not found\n"
      "\tlibc.so.6 => /a b/libc.so.6 (0x00007f)\n\t/lib64/ld.so (0x00007f)\n");
  EXPECT_THAT(libraries.found, ElementsAre("/a b/libc.so.6", "/lib64/ld.so"));
  EXPECT_THAT(libraries.missing, ElementsAre("libf.so"));
  ASSERT_EQ(libraries.too_old.size(), 1);
  EXPECT_EQ(libraries.too_old[0].library + " " + libraries.too_old[0].version,
            "/lib/libc.so.6 GLIBC_2.38");
}

TEST(FileViews, AnOlderFileDiffersAndANewerOneDoesNot) {
  constexpr int64_t second = 1'000'000'000;
  const auto view = [](uint64_t inode, uint64_t hash, int64_t modified, int64_t changed) {
    wire::FileView it;
    it.set_is_file(true);
    it.set_inode(inode);
    it.set_hash(hash);
    it.set_modified_ns(modified * second);
    it.set_changed_ns(changed * second);
    return it;
  };
  const wire::FileView head = view(1, 7, 10, 20);
  EXPECT_TRUE(is_the_same(head, head, 30 * second));
  EXPECT_TRUE(is_the_same(head, view(1, 8, 21, 21), 30 * second));
  EXPECT_TRUE(is_the_same(head, view(2, 8, 31, 31), 30 * second));
  EXPECT_FALSE(is_the_same(head, view(1, 8, 5, 5), 30 * second));
  EXPECT_FALSE(is_the_same(head, view(2, 8, 25, 25), 30 * second));
  EXPECT_FALSE(is_the_same(head, view(2, 8, 5, 20), 20 * second))
      << "the build that was just replaced";
}

}  // namespace
}  // namespace beo::doctor
