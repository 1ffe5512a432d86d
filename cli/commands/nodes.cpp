#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cli/command.h"
#include "cli/flags/host_flags.h"
#include "cli/print/json.h"
#include "cli/print/print.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/base/version.h"
#include "lib/client/words.h"
#include "lib/wire/node_facts.h"

namespace beo::cli {
namespace {

// Empty for an agent that is the head's. A newer beoctl may be installed than the one that runs.
std::string odd_version(const wire::NodeInfo& node, bool is_on_head) {
  const wire::NodeRecord& record = node.record();
  const bool is_not_ours = !record.version().empty() && record.version() != version();
  if (!node.is_outdated() && !(is_on_head && is_not_ours)) return "";
  return is_not_ours ? record.version() : record.version() + "+" + record.build().substr(0, 6);
}

// "2x RTX 3090, 73%, 1.2G/48G".
std::string gpu_summary(const wire::Sample& sample) {
  if (sample.gpus().empty()) return sample.gpus_hang() ? "driver hangs" : "";
  std::string model = sample.gpus(0).model();
  uint64_t percent = 0;
  uint64_t used = 0;
  uint64_t memory = 0;
  for (const wire::Gpu& gpu : sample.gpus()) {
    if (gpu.model() != model) model = "mixed";
    percent += gpu.use_percent();
    used += gpu.memory_used_bytes();
    memory += gpu.memory_bytes();
  }
  for (const std::string_view brand : {"NVIDIA ", "GeForce "}) {
    if (model.starts_with(brand)) model.erase(0, brand.size());
  }
  std::string text = fmt::format("{}x {}", sample.gpus_size(), model);
  if (sample.gpus_hang()) return text + ", driver hangs";
  if (std::ranges::all_of(sample.gpus(), &wire::Gpu::has_use_percent))
    text += fmt::format(", {}%", percent / sample.gpus_size());
  if (std::ranges::count(sample.gpus(), 0U, &wire::Gpu::memory_bytes) == 0)
    text += fmt::format(", {}/{}", format_size(used), format_size(memory));
  return text;
}

std::vector<std::string> row_of(const wire::NodeInfo& node, bool is_mixed, bool is_on_head) {
  const wire::Topology& topology = node.record().topology();
  const wire::Sample& sample = node.sample();
  std::vector<std::string> jobs;
  for (const uint64_t job : node.jobs()) jobs.push_back(std::to_string(job));
  std::string note = node.note();
  if (!node.linked() && (note.empty() || node.silent_ms() >= 1000)) {
    note = "silent for " +
           format_duration(std::chrono::floor<std::chrono::seconds>(Millis(node.silent_ms()))) +
           (note.empty() ? "" : ": " + note);
  }
  const auto measured = [&](const std::string& value) { return node.linked() ? value : "-"; };
  return {
      node.record().name(),
      state_of(node),
      node.record().address(),
      std::to_string(topology.cores_size()),
      std::to_string(topology.threads()),
      fmt::format("{}/{}", node.slots_used(), node.slots()),
      measured(fmt::format("{:.2f}", sample.load1())),
      measured(fmt::format("{:.0f}%", sample.cpu_percent())),
      measured(format_size(sample.memory_used_bytes()) + "/" + format_size(sample.memory_bytes())),
      sample.has_temperature_celsius() ? fmt::format("{:.0f}C", sample.temperature_celsius()) : "",
      gpu_summary(sample),
      node.shares().empty() ? "" : measured(wire::share_word(node.shares())),
      join(jobs, ","),
      is_mixed ? node.record().architecture() : "",
      odd_version(node, is_on_head),
      note};
}

wire::NodeList fetch_nodes(const std::vector<std::string>& lists, client::Head& head) try {
  wire::Request request;
  wire::Names& names = *request.mutable_list_nodes();
  for (auto& host : hosts_in(lists, head)) names.add_names(std::move(host));
  return head.connect(client::Head::Settings::unless_it_hangs).call(request).nodes();
} catch (const Error& error) {
  const std::set<std::string> verbs = {"add", "rm", "drain", "resume", "upgrade"};
  if (lists.empty() || !verbs.contains(lists[0])) throw;
  throw Error(error.what(), "did you mean 'node " + lists[0] + "'?", error.code());
}

int nodes(const Arguments& arguments) {
  client::Head head = client::Head::for_reading();
  const wire::NodeList list = fetch_nodes(arguments.operands, head);
  Table table({"NAME", "STATE", "ADDRESS", ">CORES", ">THREADS", ">SLOTS", ">LOAD", ">CPU",
               ">MEMORY", ">TEMP", "GPUS", "SHARE", "JOBS", "ARCH", "VERSION", "NOTE"});
  std::set<std::string> architectures{""};
  for (const auto& node : list.nodes()) architectures.insert(node.record().architecture());
  const bool is_on_head = head.distant() == nullptr;
  std::vector<std::string> outdated;
  for (const auto& node : list.nodes()) {
    table.add(row_of(node, architectures.size() > 2, is_on_head));
    if (!odd_version(node, is_on_head).empty()) outdated.push_back(node.record().name());
  }
  print(arguments.has("--json") ? to_json(list) : table.render());
  const bool is_older = std::ranges::any_of(list.nodes(), [](const wire::NodeInfo& node) {
    return !node.is_outdated() && natural_less(std::string(version()), node.record().version());
  });
  if (outdated.empty() || arguments.has("--json")) return 0;
  if (is_older)
    say("this beoctl, " + std::string(version()) + ", is older than the cluster's");
  else
    say("the agent on " + fold_hosts(outdated) +
        " is not the head's version; run: beoctl node upgrade");
  return 0;
}

}  // namespace

Command nodes_command() {
  return {"nodes",
          "[HOSTS...]",
          "List the nodes, with their slots in use and their load.",
          "beoctl nodes 'node[1-3]'",
          {json_flag()},
          nodes};
}

}  // namespace beo::cli
