#include "daemon/controller/metrics/metrics.h"

#include <cmath>
#include <vector>

#include "lib/wire/job_facts.h"
#include "lib/wire/node_facts.h"

namespace beo::controller {
namespace {

using Labels = std::vector<std::pair<const char*, std::string>>;

// Keeps the samples of one metric together, as the text format demands.
class MetricSheet {
 public:
  void add(std::string_view name, const char* help, const Labels& labels, double value) {
    wire::Metric*& metric = by_name_[name];
    if (metric == nullptr) {
      metric = metrics_.add_metrics();
      metric->set_name("beo_" + std::string(name));
      metric->set_help(help);
    }
    wire::MetricSample& sample = *metric->add_samples();
    sample.set_value(std::round(value * 1e4) / 1e4);  // floats bring noise
    for (const auto& [key, text] : labels) {
      wire::MetricLabel& label = *sample.add_labels();
      label.set_name(key);
      label.set_value(text);
    }
  }

  template <std::integral Count>
  void add(std::string_view name, const char* help, const Labels& labels, Count count) {
    add(name, help, labels, static_cast<double>(count));
  }

  [[nodiscard]] wire::Metrics take() { return std::move(metrics_); }

 private:
  wire::Metrics metrics_;
  std::map<std::string_view, wire::Metric*> by_name_;
};

void add_load(MetricSheet& sheet, const Labels& node, const wire::Sample& now) {
  sheet.add("node_cpu_busy_ratio", "Use of all CPUs, from 0 to 1.", node, now.cpu_percent() / 100);
  sheet.add("node_load1", "Load average over 1 minute.", node, now.load1());
  sheet.add("node_load5", "Load average over 5 minutes.", node, now.load5());
  sheet.add("node_load15", "Load average over 15 minutes.", node, now.load15());
  sheet.add("node_memory_bytes", "Memory.", node, now.memory_bytes());
  sheet.add("node_memory_used_bytes", "Memory in use.", node, now.memory_used_bytes());
  sheet.add("node_swap_bytes", "Swap space.", node, now.swap_bytes());
  sheet.add("node_swap_used_bytes", "Swap space in use.", node, now.swap_used_bytes());
  sheet.add("node_network_receive_bytes_per_second", "Received in the last second.", node,
            now.network_receive_bytes_per_second());
  sheet.add("node_network_send_bytes_per_second", "Sent in the last second.", node,
            now.network_send_bytes_per_second());
  sheet.add("node_disk_read_bytes_per_second", "Read in the last second.", node,
            now.disk_read_bytes_per_second());
  sheet.add("node_disk_write_bytes_per_second", "Written in the last second.", node,
            now.disk_write_bytes_per_second());
  if (now.has_temperature_celsius())
    sheet.add("node_temperature_celsius", "CPU temperature.", node, now.temperature_celsius());
}

void add_gpu(MetricSheet& sheet, const std::string& node, const wire::Gpu& gpu, bool hangs) {
  const Labels labels = {{"node", node}, {"gpu", std::to_string(gpu.index())}};
  Labels identity = labels;
  identity.insert(identity.end(), {{"model", gpu.model()}, {"uuid", gpu.uuid()}});
  sheet.add("gpu_info", "Always 1; the labels name the card.", identity, 1);
  sheet.add("gpu_up", "1 unless its driver hangs.", labels, !hangs);
  const bool tells_memory = gpu.memory_bytes() != 0;
  if (tells_memory) sheet.add("gpu_memory_bytes", "GPU memory.", labels, gpu.memory_bytes());
  if (hangs) return;
  if (tells_memory)
    sheet.add("gpu_memory_used_bytes", "GPU memory in use.", labels, gpu.memory_used_bytes());
  if (gpu.has_use_percent())
    sheet.add("gpu_busy_ratio", "Use of the GPU, from 0 to 1.", labels, gpu.use_percent() / 100.0);
  if (gpu.has_temperature_celsius())
    sheet.add("gpu_temperature_celsius", "GPU temperature.", labels, gpu.temperature_celsius());
  if (gpu.has_power_watts()) sheet.add("gpu_power_watts", "Power draw.", labels, gpu.power_watts());
}

// A node that is down has no readings, rather than old ones.
void add_node(MetricSheet& sheet, const wire::NodeInfo& node) {
  const wire::NodeRecord& record = node.record();
  const Labels labels = {{"node", record.name()}};
  sheet.add("node_up", "1 if its agent is connected.", labels, node.linked());
  sheet.add("node_drained", "1 if it takes no new jobs.", labels, record.drained());
  sheet.add("node_cores", "Physical cores.", labels, record.topology().cores_size());
  sheet.add("node_threads", "Hardware threads.", labels, record.topology().threads());
  sheet.add("node_slots", "Ranks that it can hold.", labels, node.slots());
  sheet.add("node_slots_used", "Slots that jobs hold.", labels, node.slots_used());
  if (!node.linked()) return;
  add_load(sheet, labels, node.sample());
  for (const wire::Gpu& gpu : node.sample().gpus())
    add_gpu(sheet, record.name(), gpu, node.sample().gpus_hang());
  for (const wire::ShareVerdict& share : node.shares()) {
    Labels place = {{"node", record.name()}, {"path", share.path()}};
    if (share.state() != wire::SHARE_UNKNOWN)
      sheet.add("share_ok", "1 if the node sees the head's share, without a flaw.", place,
                share.state() == wire::SHARE_OK);
    place.emplace_back("state", wire::word_for(share.state()));
    sheet.add("share_state", "Always 1; the label is the share's state on the node.", place, 1);
  }
}

}  // namespace

wire::Metrics metrics_of(const wire::Status& status, std::span<const wire::Job* const> running,
                         const EndedJobs& ended) {
  MetricSheet sheet;
  sheet.add("controller_info", "Always 1; the label is the version.",
            {{"version", status.version()}}, 1);
  sheet.add("controller_uptime_seconds", "Time since the controller started.", {},
            static_cast<double>(status.uptime_ms()) / 1000);
  for (const wire::NodeInfo& node : status.nodes()) add_node(sheet, node);
  sheet.add("jobs_running", "Jobs that run.", {}, status.running());
  sheet.add("jobs_queued", "Jobs that wait.", {}, status.queued());
  for (const auto state : {wire::SUCCEEDED, wire::FAILED, wire::CANCELLED, wire::TIMEOUT}) {
    sheet.add("jobs_ended_total", "Jobs that have ended since the controller started.",
              {{"state", wire::state_word(state)}}, ended.contains(state) ? ended.at(state) : 0);
  }
  for (const wire::Job* job : running) {
    const Labels labels = {{"id", wire::job_label(job->id())}};
    sheet.add("job_start_time_seconds", "When a running job started, in Unix time.", labels,
              static_cast<double>(job->started_ms()) / 1000);
    sheet.add("job_ranks", "Ranks of a running job; 0 for an array.", labels,
              (job->has_allocation() ? job->allocation() : job->placement()).ranks());
    sheet.add("job_attempt", "Its attempt, from 1.", labels, job->attempt());
  }
  return sheet.take();
}

}  // namespace beo::controller
