#include "daemon/probe/nvml.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <cstdint>
#include <vector>

#include "lib/base/os/fd.h"

namespace beo::probe {
namespace {

using Device = void*;

constexpr int core_sensor = 0;
// Without persistence mode, each card takes seconds.
constexpr unsigned seconds_to_wake_up = 20;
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

void* nvml_function(const char* name) {
  static void* const library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  return library == nullptr ? nullptr : dlsym(library, name);
}

// False for a function that this driver lacks, and for a value that this card does not have.
template <typename... Arguments>
bool nvml(const char* name, Arguments... arguments) {
  void* const function = nvml_function(name);
  return function != nullptr &&
         reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
}

// After an update the old one goes on working here, though no new program can use the GPUs.
bool was_library_replaced() {
  const auto inode = [] {
    Dl_info library{};
    struct stat file{};
    return dladdr(nvml_function("nvmlInit_v2"), &library) != 0 &&
                   stat(library.dli_fname, &file) == 0
               ? file.st_ino
               : 0;
  };
  static const ino_t loaded = inode();
  return inode() != loaded;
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
  for (unsigned i = 0; i < count; ++i) {
    const auto pid = static_cast<pid_t>(users[i].pid);
    const uint64_t bytes = users[i].memory == not_available ? 0 : users[i].memory;
    (*gpu.mutable_memory_by_pid())[pid] += bytes;
    (*gpu.mutable_memory_by_session())[getsid(pid)] += bytes;
  }
}

void add_near_cpu(Device device, wire::Gpu& gpu) {
  std::array<unsigned long, 64> mask{};
  if (!nvml("nvmlDeviceGetCpuAffinity", device, unsigned{mask.size()}, mask.data())) return;
  const auto* const word = std::ranges::find_if(mask, [](unsigned long bits) { return bits != 0; });
  if (word != mask.end())
    gpu.set_near_cpu((word - mask.begin()) * LONG_BIT + std::countr_zero(*word));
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
  add_near_cpu(device, gpu);
  add_memory(device, gpu);
  return gpu;
}

}  // namespace

void print_driver_facts() {
  const auto say = [](const char* key, const auto& value) {
    std::ignore = write_all(STDOUT_FILENO, fmt::format("{}={}\n", key, value));
  };
  void* const init = nvml_function("nvmlInit_v2");
  Dl_info library{};
  if (init == nullptr || dladdr(init, &library) == 0) return;
  say("nvml path", library.dli_fname);
  alarm(seconds_to_wake_up);
  if (const int failure = reinterpret_cast<int (*)()>(init)(); failure != 0)
    return say("nvml error", failure);
  std::array<char, 81> text{};
  int cuda = 0;
  unsigned count = 0;
  if (nvml("nvmlSystemGetDriverVersion", text.data(), unsigned{text.size() - 1}))
    say("driver", text.data());
  if (nvml("nvmlSystemGetCudaDriverVersion", &cuda))
    say("cuda", fmt::format("{}.{}", cuda / 1000, cuda % 1000 / 10));
  if (nvml("nvmlDeviceGetCount_v2", &count)) say("gpus", count);
  for (unsigned index = 0; index < count; ++index) {
    Device device = nullptr;
    int mode = 1;
    if (nvml("nvmlDeviceGetHandleByIndex_v2", index, &device) &&
        nvml("nvmlDeviceGetPersistenceMode", device, &mode) && mode == 0)
      say("not persistent", 1);
  }
}

wire::Gpus read_gpus() {
  static const bool is_ready = nvml("nvmlInit_v2");
  wire::Gpus gpus;
  unsigned count = 0;
  if (!is_ready || was_library_replaced() || !nvml("nvmlDeviceGetCount_v2", &count)) return gpus;
  for (unsigned index = 0; index < count; ++index) {
    Device device = nullptr;
    if (!nvml("nvmlDeviceGetHandleByIndex_v2", index, &device)) continue;
    // A card that has fallen off the bus still has a handle.
    if (wire::Gpu gpu = describe_gpu(device, index); !gpu.uuid().empty())
      *gpus.add_gpus() = std::move(gpu);
  }
  return gpus;
}

}  // namespace beo::probe
