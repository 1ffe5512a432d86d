// NVIDIA's stack, from the card up to cuDNN. A machine without a card gives no fact.
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <map>

#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/base/text.h"
#include "lib/diagnosis/doctor/check.h"
#include "lib/diagnosis/doctor/cuda_version.h"

namespace beo::doctor {
namespace {

constexpr int nvml_mismatch = 18;

std::string real_name(const std::string& path) {
  std::error_code absent;
  return std::filesystem::weakly_canonical(path, absent).filename();
}

// "12.4.127" from the file behind libcudart.so.12.
std::string version_of_library(const std::string& path) {
  const std::string name = real_name(path);
  const size_t at = name.find(".so.");
  return at == name.npos ? "" : name.substr(at + 4);
}

void gather_cards(const Site& site, Facts& facts) {
  const std::string devices = "/sys/bus/pci/devices/";
  for (const std::string& name : list_folder(site.root + devices)) {
    const std::string device = devices + name;
    if (site.read(device + "/vendor") != "0x10de" ||
        !site.read(device + "/class").starts_with("0x03"))
      continue;
    const std::string driver = real_name(site.root + device + "/driver");
    if (driver == "vfio-pci") continue;  // it belongs to a virtual machine
    facts.set("cards", facts.number("cards") + 1);
    if (driver == "nouveau") facts.set("nouveau", 1);
  }
}

void gather_module(const Site& site, Facts& facts) {
  const std::string line = first_line(site.read("/proc/driver/nvidia/version"));
  for (const auto word : split_words(line)) {
    if (!facts.has("module") && major_of(word) != 0 && word.find('.') != word.npos)
      facts.set("module", std::string(word));
  }
  if (const std::string version = site.read("/sys/module/nvidia/version"); !version.empty())
    facts.set("module", version);
  if (!facts.has("module") && !facts.has("cards")) return;
  for (const char* name : {"nvidia", "nvidia-current"}) {
    const Captured answer = capture({"/sbin/modinfo", "-F", "version", name}, {});
    if (answer.status == 0) facts.set("module on disk", first_line(answer.text));
  }
  // Before NVML is asked, which may make them.
  const auto lacks = [&](const char* file) { return !file_exists(site.root + file); };
  if (lacks("/dev/nvidiactl") || (lacks("/dev/nvidia-uvm") && lacks("/usr/bin/nvidia-modprobe")))
    facts.set("no device files", 1);
}

// In the caller's environment, which decides what is loaded.
void gather_driver(const Site& site, Facts& facts) {
  const Captured answer = capture({own_folder() + "/beo-probe", "driver"}, site.caller.entries());
  facts.read_lines(answer.text);
  if (!facts.has("nvml path")) return;
  facts.set("library", version_of_library(facts.text("nvml path")));
  if (answer.status != 0) facts.set("hangs", 1);
}

// The folders in which the loader would look, in its order.
std::vector<std::string> library_folders(const Site& site) {
  std::vector<std::string> folders;
  const std::string own = site.caller.get("LD_LIBRARY_PATH").value_or("");
  for (const auto folder : split(own, ':')) folders.emplace_back(folder);
  const std::string cache = capture({"/sbin/ldconfig", "-p"}, {}).text;
  for (const auto line : split(cache, '\n')) {
    const size_t arrow = line.find("=> /");
    if (arrow != line.npos && trim(line).starts_with("libcud"))
      folders.push_back(parent_of(std::string(line.substr(arrow + 3))));
  }
  return folders;
}

// For each major version, the one that would be loaded.
std::string versions_in(const std::vector<std::string>& folders, const std::string& library) {
  std::map<int64_t, std::string> by_major;
  for (const std::string& folder : folders) {
    for (const std::string& name : list_folder(folder)) {
      const std::string version = name.starts_with(library + ".so.")
                                      ? version_of_library(fmt::format("{}/{}", folder, name))
                                      : "";
      if (!version.empty()) by_major.try_emplace(major_of(version), version);
    }
  }
  std::vector<std::string> versions;
  versions.reserve(by_major.size());
  for (const auto& [major, version] : by_major) versions.push_back(version);
  return join(versions, " ");
}

void gather_toolkit(const Site& site, Facts& facts) {
  const std::vector<std::string> folders = library_folders(site);
  facts.set("runtimes", versions_in(folders, "libcudart"));
  facts.set("cudnn", versions_in(folders, "libcudnn"));
  std::vector<std::string> homes{site.caller.get("CUDA_HOME").value_or("/usr/local/cuda"),
                                 "/opt/cuda"};
  for (const std::string& name : list_folder(site.root + "/usr/local")) {
    if (name.starts_with("cuda")) homes.push_back("/usr/local/" + name);
  }
  auto nvcc = search_path("nvcc", site.caller.get("PATH").value_or(""));
  for (const std::string& home : homes) {
    if (!nvcc) {
      nvcc = search_path("nvcc", site.root + home + "/bin");
      if (nvcc) facts.set("off PATH", home + "/bin");
    }
    for (const auto& [key, library] : {std::pair("runtimes", "libcudart"), {"cudnn", "libcudnn"}}) {
      const std::string hidden = key + std::string(" in");
      if (facts.text(key).empty() && !facts.has(hidden) &&
          !versions_in({site.root + home + "/lib64"}, library).empty())
        facts.set(hidden, home + "/lib64");
    }
  }
  const std::string said = nvcc ? capture({*nvcc, "--version"}, site.caller.entries()).text : "";
  if (const size_t at = said.find("release "); at != said.npos)
    facts.set("toolkit", said.substr(at + 8, said.find(',', at) - at - 8));
}

Facts gather(const Site& site) {
  Facts facts;
  gather_cards(site, facts);
  gather_module(site, facts);
  gather_driver(site, facts);
  if (facts.number("gpus") != 0) gather_toolkit(site, facts);
  if (!site.python.empty()) facts.set("asks python", 1);
  return facts;
}

std::optional<std::pair<const char*, Error>> driver_trouble(const Facts& facts) {
  const std::string module = facts.text("module");
  const std::string library = facts.text("library");
  const std::string on_disk = facts.text("module on disk");
  const std::string reinstall =
      "beoctl exec --sudo -w {hosts} apt-get -y install --reinstall nvidia-driver, and reboot";
  if (facts.has("hangs"))
    return {{"gpu.hung", Error("NVIDIA's driver hangs or crashes on {host}",
                               "look for Xid in its dmesg, and reboot it")}};
  if (facts.number("nvml error") == nvml_mismatch ||
      (!module.empty() && library.find('.') != library.npos && library != module)) {
    return {{"gpu.mismatch",
             Error(fmt::format("NVIDIA's library is {} on {{host}}, but the loaded module is "
                               "{}\nrunning programs go on, and new ones fail",
                               library, module.empty() ? "another" : module),
                   on_disk == library ? "reboot {host} when it is idle"
                                      : "the module on disk does not fit either: " + reinstall)}};
  }
  if (facts.number("gpus") != 0 || (!facts.has("cards") && module.empty())) return std::nullopt;
  if (module.empty()) {
    return {{"gpu.driver",
             Error(std::string("there is an NVIDIA card in {host}, but ") +
                       (facts.has("nouveau") ? "its driver is nouveau, which has no CUDA"
                                             : "no driver is loaded"),
                   on_disk.empty()
                       ? "its kernel has no such module: install its headers, then " + reinstall
                       : "beoctl exec --sudo -w {hosts} modprobe nvidia; Secure Boot refuses an "
                         "unsigned module")}};
  }
  if (!facts.has("nvml path"))
    return {{"gpu.driver",
             Error("NVIDIA's module is loaded on {host}, but libnvidia-ml.so.1 is not found",
                   reinstall)}};
  return {
      {"gpu.driver", Error(fmt::format("NVIDIA's driver shows no GPU on {{host}} (NVML error {})",
                                       facts.number("nvml error")),
                           "see what nvidia-smi and dmesg say there")}};
}

void judge_versions(const Machine& node, Findings& findings) {
  const Facts& facts = node.facts;
  const std::string driver = facts.text("cuda");
  const auto compare = [&](const char* what, const std::string& version) {
    if (const auto trouble = too_new_for(driver, what, version))
      findings.add("gpu.cuda", major_of(version) > major_of(driver), {node.name}, *trouble);
  };
  compare("the CUDA toolkit", facts.text("toolkit"));
  for (const std::string& version : facts.words("runtimes"))
    compare("a CUDA runtime on the library path", version);
}

void judge_paths(const Machine& node, const std::string& usual_cudnn, Findings& findings) {
  const Facts& facts = node.facts;
  const auto add_to = [&](const char* check, const char* what, const char* key,
                          const char* variable) {
    if (!facts.has(key)) return;
    findings.warn(check, {node.name},
                  Error(fmt::format("{} lies in {} on {{host}}, which is not in your {}", what,
                                    facts.text(key), variable),
                        fmt::format("before beoctl run, and in ~/.profile: export {0}={1}:${0}",
                                    variable, facts.text(key))));
  };
  add_to("gpu.path", "nvcc", "off PATH", "PATH");
  add_to("gpu.path", "CUDA's runtime", "runtimes in", "LD_LIBRARY_PATH");
  add_to("gpu.cudnn", "cuDNN", "cudnn in", "LD_LIBRARY_PATH");
  const std::string cudnn = facts.text("cudnn");
  if (facts.has("cudnn in") || facts.has("asks python")) return;
  if (cudnn.empty() && (!usual_cudnn.empty() || !facts.text("runtimes").empty())) {
    findings.warn("gpu.cudnn", {node.name},
                  Error("cuDNN is not on the library path on {host}\nonly neural networks need it, "
                        "and a framework from pip or conda brings its own",
                        "install it if a job misses libcudnn; to ask a framework: beoctl doctor "
                        "--python PATH"));
  } else if (major_of(cudnn) != major_of(usual_cudnn)) {
    findings.warn(
        "gpu.cudnn", {node.name},
        Error(fmt::format("cuDNN is {} on {{host}}, and {} on other nodes", cudnn, usual_cudnn),
              "install the same major version everywhere"));
  }
}

void judge(const Survey& survey, Findings& findings) {
  for (const Machine& node : survey.machines) {
    const Facts& facts = node.facts;
    if (facts.has("module") && facts.has("no device files")) {
      findings.warn(
          "gpu.devices", {node.name},
          Error("/dev/nvidiactl or /dev/nvidia-uvm is missing on {host}, so CUDA may not start",
                "install nvidia-modprobe, and run at each boot: nvidia-modprobe -u -c 0"));
    }
    if (const auto trouble = driver_trouble(facts)) {
      // Many a desktop has a card that nobody means to compute on.
      findings.add(trouble->first, !facts.has("nouveau"), {node.name}, trouble->second);
      continue;
    }
    if (facts.number("gpus") == 0) continue;
    findings.note(
        node.name,
        fmt::format("{{host}}: {}, NVIDIA's driver {} for CUDA up to {}{}",
                    count_of(facts.number("gpus"), "GPU"), facts.text("driver"), facts.text("cuda"),
                    facts.has("toolkit") ? ", toolkit " + facts.text("toolkit") : ""));
    judge_versions(node, findings);
    judge_paths(node, survey.commonest("cudnn"), findings);
    if (!facts.has("not persistent")) continue;
    findings.warn(
        "gpu.persistence", {node.name},
        Error("persistence mode is off on {host}, so a GPU that has been idle starts slowly",
              "beoctl exec --sudo -w {hosts} systemctl enable --now nvidia-persistenced"));
  }
}

}  // namespace

Check gpu_check() { return {"gpu", gather, judge, true}; }

}  // namespace beo::doctor
