// A cluster made of values, around the real Dispatcher: steps that behave as the protocol says,
// links that lose what is in transit, and a disk that can be full.
#pragma once

#include <gtest/gtest.h>

#include <deque>
#include <memory>
#include <random>

#include "daemon/controller/jobs/dispatcher.h"
#include "lib/wire/job_facts.h"
#include "lib/wire/step_folder.h"

namespace beo::controller {

class World : public Outbox {
 public:
  explicit World(unsigned seed);

  void submit();
  void progress();  // delivers one message, or lets one rank end
  void pass_time(Millis time);
  void harmless_fault();
  void harmful_fault();

  // Mends everything, and runs until nothing more happens.
  void settle();

  [[nodiscard]] int pick(int count) { return static_cast<int>(random_() % count); }
  [[nodiscard]] const std::map<uint64_t, wire::Job>& records() const { return records_; }
  [[nodiscard]] int wanted_code(uint64_t job) const {
    return wanted_codes_.at(wire::whole_job(job));
  }
  [[nodiscard]] int notices(uint64_t job) { return notices_[job]; }
  [[nodiscard]] size_t steps_left() const;
  [[nodiscard]] size_t slots_taken() const;

 private:
  struct Step {
    wire::StepId id;
    wire::StepSpec spec;
    std::vector<wire::StepEvent> events;
    std::vector<uint32_t> running;
    bool ready = false;
    bool started = false;
    bool done = false;
  };
  struct Machine {
    std::map<std::string, Step> steps;
    std::deque<wire::ToStep> orders;
    std::deque<wire::FromStep> news;
    bool rebooted = false;
  };

  void send(const std::string& node, const wire::ToStep& order) override;
  bool save(const wire::Job& job, bool durable) override;
  std::optional<wire::Job> load(uint64_t id) override { return records_.at(id); }
  void sync_soon() override {}
  void stamp(wire::Job& /*job*/) override {}
  void each_task(uint64_t array, const std::function<void(wire::Job)>& visit) override;
  Millis age_of(const wire::Job& /*job*/) override { return Millis(0); }
  void notify(const wire::Job& job, const wire::JobSpec& /*spec*/) override {
    ++notices_[job.id()];
  }
  void announce(const wire::Job& /*job*/) override {}

  std::string any_node() { return "n" + std::to_string(pick(3)); }
  void restart_controller();
  void link(const std::string& node);
  void unlink(const std::string& node);
  void obey(const std::string& node, const wire::ToStep& order);
  void prepare(const std::string& node, Step& step, bool has_expectation);
  void start_ranks(const std::string& node, Step& step);
  void end_rank(const std::string& node, Step& step, bool victim);
  void remove_step(const std::string& node, const std::string& name);
  void report(const std::string& node, Step& step, const wire::StepEvent& event);
  void tell(const std::string& node, wire::FromStep news, const wire::StepId& id);

  std::mt19937 random_;
  Time now_;
  wire::Settings settings_;
  Roster roster_;
  std::unique_ptr<Dispatcher> dispatcher_;
  std::map<std::string, Machine> machines_;
  std::map<uint64_t, wire::Job> records_;
  std::map<uint64_t, wire::JobSpec> specs_;
  std::map<uint64_t, int> wanted_codes_;
  std::map<uint64_t, int> notices_;
  std::set<std::tuple<uint64_t, uint32_t, uint32_t>> ever_started_;  // job, attempt and rank
  bool disk_full_ = false;
  bool has_been_harmed_ = false;
};

}  // namespace beo::controller
