#include "lib/topology/topology.h"

#include <gmock/gmock.h>
#include <sched.h>

#include "lib/topology/tree_text.h"
#include "tests/unit/scratch.h"

namespace beo {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr const char* two_sockets =
    "pack:2 [numa(memory=8589934592)] l3:1(size=16777216) l2:2(size=1048576) core:1 "
    "pu:2(indexes=0,4,1,5,2,6,3,7)";

wire::Topology topology_from_xml(const std::string& xml) {
  const testing::Scratch scratch;
  setenv("HWLOC_XMLFILE", scratch.write("machine.xml", xml).c_str(), 1);
  auto topology = discover_topology();
  unsetenv("HWLOC_XMLFILE");
  return topology;
}

// Confines the test to one CPU for as long as it lives.
class OnOneCpu {
 public:
  OnOneCpu() {
    EXPECT_EQ(sched_getaffinity(0, sizeof before_, &before_), 0);
    cpu_set_t one{};
    CPU_SET(cpu_, &one);
    EXPECT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
  }
  OnOneCpu(const OnOneCpu&) = delete;
  OnOneCpu& operator=(const OnOneCpu&) = delete;
  ~OnOneCpu() { sched_setaffinity(0, sizeof before_, &before_); }

  [[nodiscard]] int cpu() const { return cpu_; }

 private:
  int cpu_ = sched_getcpu();
  cpu_set_t before_{};
};

TEST(Topology, ListsCoresWithTheirPlaces) {
  const auto topology = topology_from_synthetic(two_sockets);
  ASSERT_EQ(topology.cores_size(), 4);
  EXPECT_EQ(topology.threads(), 8);
  EXPECT_EQ(topology.packages(), 2);
  EXPECT_EQ(topology.numa_nodes(), 2);
  EXPECT_EQ(topology.core_kinds(), 1);
  EXPECT_EQ(topology.memory_bytes(), uint64_t{16} << 30);
  EXPECT_THAT(topology.cores(2).cpus(), ElementsAre(2, 6));
  EXPECT_EQ(topology.cores(1).package(), 0);
  EXPECT_EQ(topology.cores(2).package(), 1);
  EXPECT_EQ(topology.cores(2).numa_node(), 1);
}

TEST(Topology, CountsEachThreadAsACoreWhereThereAreNone) {
  const auto topology = topology_from_synthetic("pu:3");
  ASSERT_EQ(topology.cores_size(), 3);
  EXPECT_THAT(topology.cores(2).cpus(), ElementsAre(2));
  EXPECT_EQ(topology.packages(), 1);
  EXPECT_THAT(render_topology(topology), HasSubstr("\n  PU #2 (cpu 2)\n"));
}

TEST(Topology, NumbersKindsOfCoreFromTheFastest) {
  std::string xml = topology_from_synthetic("core:3 pu:1").xml();
  xml.insert(xml.find("</topology>"), R"(<cpukind cpuset="0x00000003" forced_efficiency="0"/>
                                         <cpukind cpuset="0x00000004" forced_efficiency="1"/>)");
  const auto topology = topology_from_xml(xml);
  EXPECT_EQ(topology.core_kinds(), 2);
  EXPECT_EQ(topology.cores(0).kind(), 1);
  EXPECT_EQ(topology.cores(2).kind(), 0);
  EXPECT_THAT(render_topology(topology), HasSubstr("3 cores of 2 kinds"));
  EXPECT_THAT(render_topology(topology), HasSubstr("Core #0 (cpu 0, kind 1)"));
}

TEST(Topology, SurvivesItsOwnXml) {
  const auto topology = topology_from_synthetic(two_sockets);
  EXPECT_EQ(topology.xml().find('\0'), std::string::npos);
  EXPECT_EQ(render_topology(topology_from_xml(topology.xml())), render_topology(topology));
}

TEST(Topology, RefusesWhatDescribesNoMachine) {
  EXPECT_THROW((void)topology_from_synthetic("cores:many"), Error);
}

TEST(DiscoverTopology, FindsTheCpusOfTheAffinityMask) {
  cpu_set_t mask{};
  ASSERT_EQ(sched_getaffinity(0, sizeof mask, &mask), 0);
  EXPECT_EQ(discover_topology().threads(), CPU_COUNT(&mask));

  const OnOneCpu confined;
  const auto topology = discover_topology();
  ASSERT_EQ(topology.cores_size(), 1);
  EXPECT_THAT(topology.cores(0).cpus(), ElementsAre(confined.cpu()));
  EXPECT_GT(topology.memory_bytes(), 0);
}

TEST(DiscoverTopology, ImitatesAMachineWhateverTheMask) {
  const OnOneCpu confined;
  setenv("HWLOC_SYNTHETIC", "pack:2 core:64 pu:2", 1);
  const auto big = discover_topology();
  unsetenv("HWLOC_SYNTHETIC");
  EXPECT_EQ(big.cores_size(), 128);
  EXPECT_EQ(topology_from_xml(big.xml()).threads(), 256);
}

TEST(RenderTopology, PutsAnOnlyChildOnItsParentsLine) {
  EXPECT_EQ(render_topology(topology_from_synthetic(two_sockets)),
            R"(2 packages, 2 NUMA nodes, 4 cores, 8 threads, 16G of memory
Machine (16G)
  Package #0
    NUMANode #0 (8.0G)
    L3 #0 (16M)
      L2 #0 (1.0M) + Core #0 (cpus 0,4)
      L2 #1 (1.0M) + Core #1 (cpus 1,5)
  Package #1
    NUMANode #1 (8.0G)
    L3 #1 (16M)
      L2 #2 (1.0M) + Core #2 (cpus 2,6)
      L2 #3 (1.0M) + Core #3 (cpus 3,7)
)");
}

TEST(RenderTopology, StripsEscapesFromANodesText) {
  wire::Topology topology;
  topology.set_cpu_model("Fast\x1b[2J CPU");
  topology.mutable_root()->set_type("Mach\x1b[31mine");
  EXPECT_THAT(render_topology(topology), StartsWith("Fast CPU: "));
  EXPECT_EQ(render_topology(topology).find('\x1b'), std::string::npos);
}

}  // namespace
}  // namespace beo
