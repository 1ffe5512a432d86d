#include "lib/topology/topology.h"

#include <hwloc.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "lib/base/error.h"
#include "lib/base/text.h"

namespace beo {
namespace {

using Hwloc = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;
using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

// hwloc's default filters leave out I/O devices and instruction caches.
Hwloc new_topology() {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) throw_errno("cannot start hwloc");
  return {topology, hwloc_topology_destroy};
}

// hwloc applies the cgroup's cpuset by itself, but not the affinity mask. NUMA nodes that lose
// their CPUs stay, since their memory can still be used.
void restrict_to_affinity(hwloc_topology_t topology) {
  const Bitmap mask(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  if (hwloc_get_cpubind(topology, mask.get(), HWLOC_CPUBIND_PROCESS) != 0 ||
      hwloc_topology_restrict(topology, mask.get(), 0) != 0) {
    throw_errno("cannot tell which CPUs this process may use");
  }
}

// The objects that count as cores: each Core, and each PU that is in none.
std::vector<hwloc_obj_t> cores_of(hwloc_topology_t topology) {
  std::vector<hwloc_obj_t> cores;
  for (hwloc_obj_t pu = nullptr; (pu = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, pu));) {
    hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, pu);
    if (core == nullptr) core = pu;
    if (cores.empty() || cores.back() != core) cores.push_back(core);
  }
  return cores;
}

using Kinds = std::map<hwloc_obj_t, uint32_t>;

// hwloc lists the slowest kind first. Ours count from the fastest that is present.
Kinds kinds_of(hwloc_topology_t topology, const std::vector<hwloc_obj_t>& cores) {
  const auto hwloc_kind = [&](hwloc_obj_t core) {
    return hwloc_cpukinds_get_by_cpuset(topology, core->cpuset, 0);
  };
  std::set<int, std::greater<>> present;
  for (hwloc_obj_t core : cores) present.insert(hwloc_kind(core));
  Kinds kinds;
  for (hwloc_obj_t core : cores) {
    kinds[core] = std::distance(present.begin(), present.find(hwloc_kind(core)));
  }
  return kinds;
}

// The first NUMA node on the way up, which is the nearest.
uint32_t numa_node_of(hwloc_obj_t object) {
  while (object != nullptr && object->memory_arity == 0) object = object->parent;
  while (object != nullptr && object->type != HWLOC_OBJ_NUMANODE) {
    object = object->memory_first_child;
  }
  return object == nullptr ? 0 : object->logical_index;
}

void describe_object(hwloc_obj_t object, const Kinds& kinds, wire::TopologyObject& out) {
  std::array<char, 64> type{};
  hwloc_obj_type_snprintf(type.data(), type.size(), object, 0);
  out.set_type(type.data());
  out.set_logical_index(object->logical_index);
  if (object->os_index != HWLOC_UNKNOWN_INDEX) out.set_os_index(object->os_index);
  if (hwloc_obj_type_is_cache(object->type) != 0) out.set_bytes(object->attr->cache.size);
  if (object->type == HWLOC_OBJ_NUMANODE || object->type == HWLOC_OBJ_MACHINE) {
    out.set_bytes(object->total_memory);
  }
  if (const auto kind = kinds.find(object); kind != kinds.end()) out.set_kind(kind->second);
  for (hwloc_obj_t child : {object->memory_first_child, object->first_child}) {
    for (; child != nullptr; child = child->next_sibling) {
      describe_object(child, kinds, *out.add_children());
    }
  }
}

std::string cpu_model_of(hwloc_obj_t object) {
  for (; object != nullptr; object = object->parent) {
    if (const char* const model = hwloc_obj_get_info_by_name(object, "CPUModel")) {
      return std::string(trim(model));
    }
  }
  return "";
}

std::string xml_of(hwloc_topology_t topology) {
  char* buffer = nullptr;
  int length = 0;
  if (hwloc_topology_export_xmlbuffer(topology, &buffer, &length, 0) != 0) {
    throw_errno("hwloc cannot export the topology");
  }
  std::string xml = buffer;
  hwloc_free_xmlbuffer(topology, buffer);
  return xml;
}

wire::Topology describe(hwloc_topology_t topology) {
  const auto cores = cores_of(topology);
  if (cores.empty()) throw Error("hwloc found no CPU", "compare with: lstopo");
  const Kinds kinds = kinds_of(topology, cores);
  std::map<hwloc_obj_t, uint32_t> packages;  // those with a usable core
  wire::Topology out;
  for (hwloc_obj_t object : cores) {
    wire::Core& core = *out.add_cores();
    for (int cpu = -1; (cpu = hwloc_bitmap_next(object->cpuset, cpu)) >= 0;) core.add_cpus(cpu);
    hwloc_obj_t package = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_PACKAGE, object);
    core.set_package(packages.emplace(package, packages.size()).first->second);
    core.set_numa_node(numa_node_of(object));
    core.set_kind(kinds.at(object));
    out.set_core_kinds(std::max(out.core_kinds(), core.kind() + 1));
  }
  out.set_threads(hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU));
  out.set_packages(packages.size());
  out.set_numa_nodes(hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_NUMANODE));
  out.set_memory_bytes(hwloc_get_root_obj(topology)->total_memory);
  out.set_cpu_model(cpu_model_of(cores.front()));
  out.set_xml(xml_of(topology));
  describe_object(hwloc_get_root_obj(topology), kinds, *out.mutable_root());
  return out;
}

}  // namespace

wire::Topology discover_topology() {
  const Hwloc topology = new_topology();
  // Otherwise hwloc would visit each CPU in turn, also those that are not ours.
  hwloc_topology_set_flags(topology.get(), HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
  if (hwloc_topology_load(topology.get()) != 0) throw_errno("hwloc cannot read this machine");
  if (hwloc_topology_is_thissystem(topology.get()) != 0) restrict_to_affinity(topology.get());
  return describe(topology.get());
}

wire::Topology topology_from_synthetic(std::string_view description) {
  const Hwloc topology = new_topology();
  if (hwloc_topology_set_synthetic(topology.get(), std::string(description).c_str()) != 0 ||
      hwloc_topology_load(topology.get()) != 0) {
    throw Error("'" + printable(description) + "' does not describe a machine",
                "write it like 'pack:2 core:8 pu:2'");
  }
  return describe(topology.get());
}

}  // namespace beo
