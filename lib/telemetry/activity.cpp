#include "lib/telemetry/activity.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "lib/base/os/files.h"
#include "lib/base/text.h"
#include "lib/telemetry/sysfs.h"

namespace beo {
namespace {

constexpr double idle_percent = 5;
constexpr double stranger_percent = 20;
constexpr double swapping_faults_a_second = 10;
constexpr size_t processes_listed = 80;

using ByCpu = std::map<uint32_t, double>;

// Only an estimate: a thread is seen on the CPU that it ran on last. What does not fit there must
// have run on another.
void add_job_load(ByCpu load, wire::Activity& activity) {
  double spilled = 0;
  const auto room = [](const wire::CpuUse& it) {
    return double{it.user_percent() + it.system_percent() - it.job_percent()};
  };
  for (wire::CpuUse& use : *activity.mutable_cpus()) {
    use.set_job_percent(static_cast<float>(std::min(load[use.cpu()], room(use))));
    spilled += load[use.cpu()] - use.job_percent();
  }
  for (wire::CpuUse& use : *activity.mutable_cpus()) {
    const double taken = std::clamp(room(use), 0.0, std::max(0.0, spilled));
    use.set_job_percent(use.job_percent() + static_cast<float>(taken));
    spilled -= taken;
  }
}

void keep_notable(std::vector<wire::ProcessUse> all, wire::Activity& activity) {
  const auto busiest = all.begin() + std::min(all.size(), processes_listed);
  std::ranges::sort(all, std::greater(),
                    [](const auto& it) { return std::pair(it.cpu_percent(), it.memory_bytes()); });
  std::ranges::sort(busiest, all.end(), std::greater(), &wire::ProcessUse::memory_bytes);
  all.resize(std::min(all.size(), processes_listed + processes_listed / 2));
  activity.mutable_processes()->Assign(all.begin(), all.end());
}

// Not through NSS, which may ask a server that is away.
std::map<uid_t, std::string> user_names(const std::string& root) {
  const std::string passwd = try_read_file(root + "/etc/passwd").value_or("");
  std::map<uid_t, std::string> names;
  for (const auto line : split(passwd, '\n')) {
    const auto fields = split(line, ':');
    if (fields.size() > 2) names.try_emplace(parse_integer(fields[2]).value_or(-1), fields[0]);
  }
  return names;
}

}  // namespace

class ActivityMeter::Interval {
 public:
  Interval(ActivityMeter& meter, Time now)
      : meter_(meter),
        seconds_(std::max(
            0.01, std::chrono::duration<double>(now - std::exchange(meter.time_, now)).count())),
        before_(std::exchange(meter.processes_, read_processes(meter.root_ + "/proc"))),
        after_(meter.processes_),
        idle_before_(std::exchange(meter.idle_seconds_, {})) {
    for (const auto& [pid, process] : after_) children_[process.parent].push_back(pid);
    place_load();
  }

  wire::Activity run(const wire::Observe& request, const wire::Sample& sample) {
    wire::Activity activity;
    *activity.mutable_cpus() = sample.cpus();
    ByCpu job_load;
    for (const wire::JobProcesses& job : request.jobs()) {
      std::vector<pid_t> tree = tree_of(job.step_pid());
      for (const pid_t pid : tree) job_of_[pid] = job.job();
      double rest = percent_of(tree);
      for (const wire::RankProcess& rank : job.ranks()) {
        // An id that has been used again lies outside the step's tree.
        if (std::ranges::count(tree, rank.pid()) == 0) continue;
        *activity.add_ranks() = use_of(job.job(), rank, job_load);
        rest -= activity.ranks().rbegin()->cpu_percent();
      }
      std::erase_if(tree, [&](pid_t pid) { return rank_of_.contains(pid); });
      for (const auto& [cpu, percent] : spread(tree, rest)) job_load[cpu] += percent;
    }
    add_job_load(std::move(job_load), activity);
    if (request.with_processes()) list_processes(activity);
    return activity;
  }

 private:
  [[nodiscard]] double own_percent(pid_t pid) const {
    return 100 * cpus_used(pid, before_, after_, seconds_);
  }

  // By thread, for each process that was busy.
  void place_load() {
    const auto earlier = std::exchange(meter_.threads_, {});
    for (const auto& [pid, process] : after_) {
      const double percent = own_percent(pid);
      if (percent == 0) continue;
      ByCpu weights;
      double total = 0;
      if (process.threads > 1) {
        const ProcessTable& threads = meter_.threads_[pid] =
            read_processes(meter_.root_ + "/proc/" + std::to_string(pid) + "/task");
        for (const auto& [id, thread] : threads) {
          const double weight = earlier.contains(pid)
                                    ? cpus_used(id, earlier.at(pid), threads, seconds_)
                                    : thread.state == 'R';
          weights[thread.last_cpu] += weight;
          total += weight;
        }
      }
      if (total == 0) weights = {{process.last_cpu, total = 1}};
      for (const auto& [cpu, weight] : weights) load_[pid][cpu] = percent * weight / total;
    }
  }

  [[nodiscard]] std::vector<pid_t> tree_of(pid_t top) const {
    if (!after_.contains(top)) return {};
    std::vector<pid_t> tree{top};
    for (size_t i = 0; i < tree.size() && tree.size() <= after_.size(); ++i) {
      if (children_.contains(tree[i]))
        std::ranges::copy(children_.at(tree[i]), std::back_inserter(tree));
    }
    return tree;
  }

  // Counts children that have come and gone, as a script's do. What one of them had used before
  // this interval has moved into its parent's count, and is taken off again.
  [[nodiscard]] double percent_of(const std::vector<pid_t>& tree) const {
    const std::set<pid_t> members(tree.begin(), tree.end());
    const auto all_ticks = [](const ProcessState& it) {
      return static_cast<double>(it.cpu_ticks + it.children_ticks);
    };
    double ticks = 0;
    for (const pid_t pid : tree) ticks += all_ticks(after_.at(pid));
    for (const auto& [pid, process] : before_) {
      pid_t survivor = pid;
      for (size_t steps = 0;
           !after_.contains(survivor) && before_.contains(survivor) && steps < before_.size();
           ++steps)
        survivor = before_.at(survivor).parent;
      if (members.contains(survivor)) ticks -= all_ticks(process);
    }
    return std::max(0.0, 100 * ticks / static_cast<double>(sysconf(_SC_CLK_TCK)) / seconds_);
  }

  [[nodiscard]] ByCpu spread(const std::vector<pid_t>& tree, double percent) const {
    ByCpu load;
    for (const pid_t pid : tree) {
      if (!load_.contains(pid)) continue;
      for (const auto& [cpu, share] : load_.at(pid)) {
        load[cpu] += share;
        percent -= share;
      }
    }
    if (percent > 0 && !tree.empty()) load[after_.at(tree.back()).last_cpu] += percent;
    return load;
  }

  [[nodiscard]] bool is_swapping(pid_t pid) const {
    const uint64_t now = after_.at(pid).major_faults;
    const uint64_t then = before_.contains(pid) ? std::min(now, before_.at(pid).major_faults) : now;
    if (static_cast<double>(now - then) < swapping_faults_a_second * seconds_) return false;
    // Reading a mapped file faults as well.
    const std::string status =
        try_read_file(meter_.root_ + "/proc/" + std::to_string(pid) + "/status").value_or("");
    const auto words = split_words(
        std::string_view(status).substr(std::min(status.size(), status.find("VmSwap:"))));
    return words.size() > 1 && words[1] != "0";
  }

  [[nodiscard]] std::string stranger_on(const std::set<uint32_t>& cpus, uint64_t job) const {
    for (const auto& [pid, load] : load_) {
      // The daemons are busy only with what jobs print.
      if (job_of_.contains(pid) ? job_of_.at(pid) == job
                                : belongs_to_beoctl(pid, {{pid, after_.at(pid)}}))
        continue;
      for (const auto& [cpu, percent] : load) {
        if (percent >= stranger_percent && cpus.contains(cpu))
          return after_.at(pid).name + " (pid " + std::to_string(pid) + ")";
      }
    }
    return "";
  }

  wire::RankUse use_of(uint64_t job, const wire::RankProcess& rank, ByCpu& job_load) {
    const std::vector<pid_t> tree = tree_of(rank.pid());
    const double percent = percent_of(tree);
    const ByCpu load = spread(tree, percent);
    for (const auto& [cpu, share] : load) job_load[cpu] += share;
    wire::RankUse use;
    use.set_job(job);
    use.set_rank(rank.rank());
    use.set_cpu_percent(static_cast<float>(percent));
    use.set_cpu(load.empty()
                    ? after_.at(tree.back()).last_cpu
                    : std::ranges::max_element(load, {}, &ByCpu::value_type::second)->first);
    for (const pid_t pid : tree) {
      const ProcessState& process = after_.at(pid);
      rank_of_[pid] = rank.rank();
      use.add_pids(pid);
      use.set_memory_bytes(use.memory_bytes() + process.resident_bytes);
      if (process.state == 'T' || process.state == 't') use.set_stopped(true);
      if (process.state == 'D') use.set_blocked(true);
      if (is_swapping(pid)) use.set_swapping(true);
    }
    if (percent < idle_percent) {
      const double so_far = idle_before_.contains(rank.pid()) ? idle_before_.at(rank.pid()) : 0;
      use.set_idle_seconds(
          static_cast<float>(meter_.idle_seconds_[rank.pid()] = so_far + seconds_));
    }
    std::set<uint32_t> cpus(rank.cpus().begin(), rank.cpus().end());
    if (cpus.empty() && percent >= idle_percent) cpus.insert(use.cpu());
    use.set_stranger(stranger_on(cpus, job));
    return use;
  }

  void list_processes(wire::Activity& activity) const {
    const auto users = user_names(meter_.root_);
    std::vector<wire::ProcessUse> all;
    for (const auto& [pid, process] : after_) {
      wire::ProcessUse& use = all.emplace_back();
      use.set_pid(pid);
      use.set_user(users.contains(process.owner) ? users.at(process.owner)
                                                 : std::to_string(process.owner));
      use.set_name(process.name);
      use.set_state(std::string(1, process.state));
      use.set_cpu_percent(static_cast<float>(own_percent(pid)));
      use.set_memory_bytes(process.resident_bytes);
      if (job_of_.contains(pid)) use.set_job(job_of_.at(pid));
      if (rank_of_.contains(pid)) use.set_rank(rank_of_.at(pid));
    }
    keep_notable(std::move(all), activity);
  }

  ActivityMeter& meter_;
  double seconds_;
  const ProcessTable before_;
  const ProcessTable& after_;
  const std::map<pid_t, double> idle_before_;
  std::map<pid_t, std::vector<pid_t>> children_;
  std::map<pid_t, ByCpu> load_;
  std::map<pid_t, uint64_t> job_of_;
  std::map<pid_t, uint32_t> rank_of_;
};

ActivityMeter::ActivityMeter(Time now, std::string root)
    : root_(std::move(root)),
      sampler_({}, root_ + "/proc", root_ + "/sys"),
      time_(now),
      processes_(read_processes(root_ + "/proc")),
      throttle_events_(read_throttling(root_ + "/sys").events) {
  std::ignore = sampler_.sample(now);
}

wire::Activity ActivityMeter::measure(const wire::Observe& request, Time now) {
  const wire::Sample sample = sampler_.sample(now);
  wire::Activity activity = Interval(*this, now).run(request, sample);
  const Throttling throttling = read_throttling(root_ + "/sys");
  activity.set_throttled(std::exchange(throttle_events_, throttling.events) < throttling.events ||
                         throttling.is_slowed);
  return activity;
}

}  // namespace beo
