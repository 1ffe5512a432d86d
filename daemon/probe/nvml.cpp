#include "daemon/probe/nvml.h"

#include <dlfcn.h>

#include <array>
#include <cstdint>
#include <vector>

namespace beo::probe {
namespace {

using Device = void*;

constexpr int core_sensor = 0;
constexpr unsigned most_processes = 256;
constexpr uint64_t not_available = UINT64_MAX;

// As NVML lays them out.
struct Utilization {
  unsigned gpu;
  unsigned memory;
};
struct Memory {
  unsigned version;
  uint64_t total;
  uint64_t reserved;
  uint64_t free;
  uint64_t used;
};
struct OldMemory {
  uint64_t total;
  uint64_t free;
  uint64_t used;  // with what the driver reserves
};
struct GpuUser {
  unsigned pid;
  uint64_t memory;
  unsigned gpu_instance;
  unsigned compute_instance;
};

// False for a function that this driver lacks, and for a value that this card does not have.
template <typename... Arguments>
bool nvml(const char* name, Arguments... arguments) {
  static void* const library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  void* const function = library == nullptr ? nullptr : dlsym(library, name);
  return function != nullptr &&
         reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
}

std::string text_of(const char* name, Device device) {
  std::array<char, 97> text{};
  return nvml(name, device, text.data(), unsigned{text.size() - 1}) ? text.data() : "";
}

void add_memory(Device device, wire::Gpu& gpu) {
  Memory memory{.version = sizeof(Memory) | 2U << 24};
  OldMemory old{};
  if (!nvml("nvmlDeviceGetMemoryInfo_v2", device, &memory) &&
      nvml("nvmlDeviceGetMemoryInfo", device, &old))
    memory = {.total = old.total, .used = old.used};
  gpu.set_memory_bytes(memory.total);
  gpu.set_memory_used_bytes(memory.used);

  std::vector<GpuUser> users(most_processes);
  unsigned count = most_processes;
  if (!nvml("nvmlDeviceGetComputeRunningProcesses_v2", device, &count, users.data())) return;
  for (unsigned i = 0; i < count; ++i)
    (*gpu.mutable_memory_by_pid())[static_cast<int32_t>(users[i].pid)] +=
        users[i].memory == not_available ? 0 : users[i].memory;
}

wire::Gpu describe_gpu(Device device, unsigned index) {
  wire::Gpu gpu;
  gpu.set_index(index);
  gpu.set_model(text_of("nvmlDeviceGetName", device));
  gpu.set_uuid(text_of("nvmlDeviceGetUUID", device));
  Utilization use{};
  unsigned value = 0;
  if (nvml("nvmlDeviceGetUtilizationRates", device, &use)) gpu.set_use_percent(use.gpu);
  if (nvml("nvmlDeviceGetTemperature", device, core_sensor, &value))
    gpu.set_temperature_celsius(value);
  if (nvml("nvmlDeviceGetPowerUsage", device, &value)) gpu.set_power_watts((value + 500) / 1000);
  add_memory(device, gpu);
  return gpu;
}

}  // namespace

wire::Gpus read_gpus() {
  static const bool is_ready = nvml("nvmlInit_v2");
  wire::Gpus gpus;
  unsigned count = 0;
  if (!is_ready || !nvml("nvmlDeviceGetCount_v2", &count)) return gpus;
  for (unsigned index = 0; index < count; ++index) {
    Device device = nullptr;
    if (nvml("nvmlDeviceGetHandleByIndex_v2", index, &device))
      *gpus.add_gpus() = describe_gpu(device, index);
  }
  return gpus;
}

}  // namespace beo::probe
