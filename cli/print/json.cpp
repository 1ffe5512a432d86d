#include "cli/print/json.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/copy/result.h"
#include "cli/exec/launch_exec.h"
#include "cli/nodes/add_nodes.h"
#include "lib/client/words.h"
#include "lib/hosts/by_cause.h"
#include "lib/wire/job_facts.h"
#include "lib/wire/metrics_text.h"
#include "lib/wire/node_facts.h"

namespace beo::cli {
namespace {

using Json = nlohmann::ordered_json;

// Bytes that are not UTF-8 become U+FFFD.
std::string dump(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

template <typename Value>
Json when(bool known, const Value& value) {
  return known ? Json(value) : Json();
}

template <typename Values>
Json array_of(const Values& values) {
  Json array = Json::array();
  for (const auto& value : values) array.push_back(value);
  return array;
}

double rounded(double value) { return std::round(value * 100) / 100; }

Json seconds(int64_t unix_ms) { return when(unix_ms != 0, static_cast<double>(unix_ms) / 1000); }

void add_sample(Json& json, const wire::Sample& sample, bool known) {
  json["load1"] = when(known, rounded(sample.load1()));
  json["load5"] = when(known, rounded(sample.load5()));
  json["load15"] = when(known, rounded(sample.load15()));
  json["cpu_percent"] = when(known, rounded(sample.cpu_percent()));
  json["memory_used_bytes"] = when(known, sample.memory_used_bytes());
  json["swap_bytes"] = when(known, sample.swap_bytes());
  json["swap_used_bytes"] = when(known, sample.swap_used_bytes());
  json["network_receive_bytes_per_second"] = when(known, sample.network_receive_bytes_per_second());
  json["network_send_bytes_per_second"] = when(known, sample.network_send_bytes_per_second());
  json["disk_read_bytes_per_second"] = when(known, sample.disk_read_bytes_per_second());
  json["disk_write_bytes_per_second"] = when(known, sample.disk_write_bytes_per_second());
  json["temperature_celsius"] =
      when(sample.has_temperature_celsius(), rounded(sample.temperature_celsius()));
  Json& cpus = json["cpus"] = Json::array();
  for (const auto& cpu : sample.cpus()) {
    Json& entry = cpus.emplace_back();
    entry["cpu"] = cpu.cpu();
    entry["user_percent"] = rounded(cpu.user_percent());
    entry["system_percent"] = rounded(cpu.system_percent());
    entry["iowait_percent"] = rounded(cpu.iowait_percent());
  }
}

Json gpu_json(const wire::Gpu& gpu, bool is_current) {
  Json json;
  json["index"] = gpu.index();
  json["model"] = gpu.model();
  json["uuid"] = gpu.uuid();
  json["memory_bytes"] = when(gpu.memory_bytes() != 0, gpu.memory_bytes());
  json["memory_used_bytes"] = when(is_current && gpu.memory_bytes() != 0, gpu.memory_used_bytes());
  json["use_percent"] = when(is_current && gpu.has_use_percent(), gpu.use_percent());
  json["temperature_celsius"] =
      when(is_current && gpu.has_temperature_celsius(), gpu.temperature_celsius());
  json["power_watts"] = when(is_current && gpu.has_power_watts(), gpu.power_watts());
  return json;
}

Json node_json(const wire::NodeInfo& node) {
  const wire::NodeRecord& record = node.record();
  Json json;
  json["name"] = record.name();
  json["state"] = state_of(node);
  json["kind"] = record.kind() == wire::HEAD       ? "head"
                 : record.kind() == wire::PRACTICE ? "practice"
                                                   : "remote";
  json["drained"] = record.drained();
  json["note"] = node.note();
  json["address"] = record.address();
  json["version"] = record.version();
  json["outdated"] = node.is_outdated();
  json["architecture"] = record.architecture();
  json["cores"] = record.topology().cores_size();
  json["threads"] = record.topology().threads();
  json["slots"] = node.slots();
  json["slots_used"] = node.slots_used();
  json["jobs"] = array_of(node.jobs());
  json["memory_bytes"] =
      node.linked() ? node.sample().memory_bytes() : record.topology().memory_bytes();
  add_sample(json, node.sample(), node.linked());
  json["share"] = wire::share_word(node.shares());
  Json& gpus = json["gpus"] = Json::array();
  for (const wire::Gpu& gpu : node.sample().gpus())
    gpus.push_back(gpu_json(gpu, !node.sample().gpus_hang()));
  return json;
}

Json findings_json(const wire::Findings& findings) {
  Json json;
  json["ok"] = std::ranges::none_of(findings.findings(), &wire::Finding::is_error);
  Json& list = json["findings"] = Json::array();
  for (const wire::Finding& finding : findings.findings()) {
    Json& entry = list.emplace_back();
    entry["check"] = finding.check();
    entry["severity"] = finding.is_error() ? "error" : "warning";
    entry["nodes"] = array_of(finding.nodes());
    entry["message"] = finding.message();
    entry["fix"] = finding.fix();
  }
  json["notes"] = array_of(findings.notes());
  return json;
}

Json object_json(const wire::TopologyObject& object) {
  Json json;
  json["type"] = object.type();
  json["index"] = object.logical_index();
  json["os_index"] = when(object.has_os_index(), object.os_index());
  json["bytes"] = when(object.bytes() != 0, object.bytes());
  Json& children = json["children"] = Json::array();
  for (const auto& child : object.children()) children.push_back(object_json(child));
  return json;
}

Json exit_json(const wire::Job& job, uint32_t rank, const RankFacts& facts) {
  const bool ended = facts.exit != nullptr;
  const wire::RankExit& exit = ended ? *facts.exit : wire::RankExit::default_instance();
  Json json;
  json["rank"] = rank;
  json["node"] = *facts.node;
  json["exit_code"] = when(ended && exit.signal() == 0, exit.exit_code() & 0xff);
  json["signal"] = when(exit.signal() != 0, exit.signal());
  json["cpu_seconds"] = when(ended, exit.cpu_seconds());
  json["peak_memory_bytes"] = when(ended, exit.peak_memory_bytes());
  json["out_of_memory"] = exit.out_of_memory();
  json["ended_by_beoctl"] = exit.victim();
  json["cpus"] = array_of(facts.place->cpus());
  json["gpus"] = array_of(facts.place->gpus());
  json["peak_gpu_memory_bytes"] =
      job.peak_gpu_bytes().count(rank) > 0 ? Json(job.peak_gpu_bytes().at(rank)) : Json();
  return json;
}

Json attempt_json(const wire::Attempt& past) {
  Json json;
  json["attempt"] = past.number();
  json["state"] = wire::state_word(past.outcome().state());
  json["exit_code"] = past.outcome().exit_code();
  json["reason"] = past.outcome().reason();
  json["started_at"] = seconds(past.started_ms());
  json["ended_at"] = seconds(past.ended_ms());
  return json;
}

Json counts_json(const wire::TaskCounts& tasks) {
  Json json;
  json["total"] = tasks.total();
  json["not_started"] = tasks.total() - tasks.started();
  json["running"] = tasks.started() - tasks.succeeded() - tasks.failed() - tasks.cancelled();
  json["succeeded"] = tasks.succeeded();
  json["failed"] = tasks.failed();
  json["cancelled"] = tasks.cancelled();
  return json;
}

Json job_json(const wire::Job& job) {
  const auto ranks = ranks_of(job);
  const wire::Outcome& outcome = job.outcome();
  Json json;
  json["id"] = when(job.id() != 0, wire::whole_job(job.id()));
  json["task"] = when(wire::is_task(job.id()), wire::task_index(job.id()));
  json["name"] = job.name();
  json["state"] = state_of(job);
  json["reason"] = reason_of(job);
  json["detail"] = outcome.detail();
  json["exit_code"] = when(wire::has_ended(job), outcome.exit_code());
  json["attempt"] = job.attempt();
  Json& attempts = json["earlier_attempts"] = Json::array();
  for (const wire::Attempt& past : job.earlier_attempts()) attempts.push_back(attempt_json(past));
  json["tasks"] = job.has_tasks() ? counts_json(job.tasks()) : Json();
  json["command"] = array_of(job.argv());
  json["directory"] = job.directory();
  json["submitted_at"] = seconds(job.submitted_ms());
  json["started_at"] = seconds(job.started_ms());
  json["ended_at"] = seconds(job.ended_ms());
  json["machinefile"] = job.machinefile();
  json["lost_output_bytes"] = job.lost_output_bytes();
  json["first_failure"] = outcome.has_first_failure() ? exit_json(job, outcome.first_failure(),
                                                                  ranks.at(outcome.first_failure()))
                                                      : Json();
  Json& list = json["ranks"] = Json::array();
  for (const auto& [rank, facts] : ranks) list.push_back(exit_json(job, rank, facts));
  return json;
}

template <typename Items, typename Convert>
std::string dump_each(const Items& items, Convert convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return dump(array);
}

}  // namespace

std::string to_json(const wire::NodeList& nodes) { return dump_each(nodes.nodes(), node_json); }

std::string to_json(const wire::Job& job) { return dump(job_json(job)); }

std::string JsonArrayText::add(const wire::Job& job) {
  const std::string alone = dump(Json::array({job_json(job)}));
  constexpr size_t bracket_bytes = std::string_view("[\n]\n").size();
  return (std::exchange(has_begun_, true) ? "," : "[") +
         alone.substr(1, alone.size() - bracket_bytes);
}

std::string to_json(const wire::Topology& topology, const wire::Sample& sample) {
  Json json;
  json["cpu_model"] = topology.cpu_model();
  json["packages"] = topology.packages();
  json["numa_nodes"] = topology.numa_nodes();
  json["cores"] = topology.cores_size();
  json["threads"] = topology.threads();
  json["core_kinds"] = topology.core_kinds();
  json["memory_bytes"] = topology.memory_bytes();
  Json& cores = json["core_list"] = Json::array();
  for (const auto& core : topology.cores()) {
    Json& entry = cores.emplace_back();
    entry["cpus"] = array_of(core.cpus());
    entry["package"] = core.package();
    entry["numa_node"] = core.numa_node();
    entry["kind"] = core.kind();
  }
  Json& gpus = json["gpus"] = Json::array();
  for (const wire::Gpu& gpu : sample.gpus()) {
    const auto numa_node = wire::numa_node_of(gpu, topology);
    gpus.emplace_back(gpu_json(gpu, !sample.gpus_hang()))["numa_node"] =
        when(numa_node.has_value(), numa_node.value_or(0));
  }
  json["tree"] = object_json(topology.root());
  return dump(json);
}

std::string to_json(const std::vector<HostSlots>& hosts) {
  return dump_each(hosts, [](const HostSlots& host) {
    Json json;
    json["name"] = host.host;
    json["slots"] = host.slots;
    return json;
  });
}

std::string to_json(const std::vector<AddResult>& results) {
  return dump_each(results, [](const AddResult& result) {
    Json json;
    json["name"] = result.name;
    json["ok"] = !result.error;
    json["started"] = result.started;
    json["error"] = result.error ? Json(with_hosts(result.error->what(), result.name)) : Json();
    json["fix"] = result.error ? Json(with_hosts(result.error->fix(), result.name)) : Json();
    Json& notes = json["notes"] = Json::array();
    for (const auto& note : result.notes) notes.push_back(with_hosts(note, result.name));
    return json;
  });
}

std::string to_json(const wire::Job& job, const NodeOutputs& outputs) {
  const auto ranks = ranks_of(job);
  Json json;
  json["id"] = job.id();
  json["exit_code"] = job.outcome().exit_code();
  Json& nodes = json["nodes"] = Json::array();
  for (const auto& [rank, facts] : ranks) {
    const bool ended = facts.exit != nullptr;
    Json& entry = nodes.emplace_back();
    entry["name"] = *facts.node;
    entry["exit_code"] = ended ? Json(wire::exec_code(*facts.exit)) : Json();
    entry["signal"] = ended && facts.exit->signal() != 0 ? Json(facts.exit->signal()) : Json();
    entry["timed_out"] = ended && facts.exit->timed_out();
    entry["error"] =
        facts.miss != nullptr ? Json(with_hosts(facts.miss->cause(), *facts.node)) : Json();
    entry["stdout"] = outputs.of(rank, false);
    entry["stderr"] = outputs.of(rank, true);
  }
  return dump(json);
}

std::string to_json(const std::vector<CopyResult>& results) {
  return dump_each(results, [](const CopyResult& result) {
    Json json;
    json["name"] = result.node;
    json["ok"] = !result.error;
    json["path"] = when(!result.path.empty(), result.path);
    json["files"] = result.files;
    json["bytes"] = result.bytes;
    json["written_by"] = when(!result.written_by.empty(), result.written_by);
    json["error"] = result.error ? Json(with_hosts(result.error->what(), result.node)) : Json();
    json["fix"] = result.error ? Json(with_hosts(result.error->fix(), result.node)) : Json();
    return json;
  });
}

std::string to_json(const wire::Status& status) {
  Json json;
  json["running"] = true;
  json["version"] = status.version();
  json["pid"] = status.pid();
  json["uptime_seconds"] = status.uptime_ms() / 1000;
  json["listen_address"] = status.listen_address();
  json["port"] = status.port();
  json["state_dir"] = status.state_folder();
  json["config"] = when(!status.settings().config_path().empty(), status.settings().config_path());
  json["log"] = status.log_path();
  json["metrics_url"] = when(!status.metrics_url().empty(), status.metrics_url());
  json["jobs_running"] = status.running();
  json["jobs_queued"] = status.queued();
  Json& nodes = json["nodes"] = Json::array();
  for (const auto& node : status.nodes()) {
    Json& entry = nodes.emplace_back();
    entry["name"] = node.record().name();
    entry["state"] = state_of(node);
    entry["slots"] = node.slots();
    entry["slots_used"] = node.slots_used();
    entry["log"] = node.record().log_path();
  }
  return dump(json);
}

std::string to_json(const wire::Findings& findings) { return dump(findings_json(findings)); }

std::string to_json(const wire::Findings& findings, const std::vector<doctor::LinkSpeed>& links) {
  Json json = findings_json(findings);
  Json& list = json["links"] = Json::array();
  const std::vector<bool> slow = doctor::slow_links(links);
  for (size_t i = 0; i < links.size(); ++i) {
    Json& entry = list.emplace_back();
    entry["from"] = links[i].from;
    entry["to"] = links[i].to;
    entry["latency_seconds"] = links[i].latency_seconds;
    entry["bytes_per_second"] = std::llround(links[i].bytes_per_second);
    entry["slow"] = slow[i];
  }
  return dump(json);
}

std::string to_json(const wire::Metrics& metrics) {
  return dump_each(metrics.metrics(), [](const wire::Metric& metric) {
    Json json;
    json["name"] = metric.name();
    json["type"] = wire::type_of(metric);
    json["help"] = metric.help();
    for (const wire::MetricSample& sample : metric.samples()) {
      Json& entry = json["samples"].emplace_back();
      Json& labels = entry["labels"] = Json::object();
      for (const wire::MetricLabel& label : sample.labels()) labels[label.name()] = label.value();
      entry["value"] = sample.value();
    }
    return json;
  });
}

std::string stopped_json(const std::vector<std::string>& missed) {
  Json json;
  json["running"] = false;
  json["not_reached"] = array_of(missed);
  return dump(json);
}

std::string removed_json(const wire::NodeList& nodes) {
  return dump_each(nodes.nodes(), [](const wire::NodeInfo& node) {
    Json json;
    json["name"] = node.record().name();
    json["agent_stopped"] = node.linked();
    return json;
  });
}

}  // namespace beo::cli
