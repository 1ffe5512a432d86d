// Every kind of job under random faults. BEO_SIMULATED_FAULTS and BEO_SIMULATION_SEED make it
// longer or different.
#include <gmock/gmock.h>

#include "lib/base/os/process.h"
#include "lib/schedule/tasks.h"
#include "lib/wire/job_facts.h"
#include "tests/unit/controller/world.h"

namespace beo::controller {
namespace {

using ::testing::AnyOf;
using ::testing::IsEmpty;
using ::testing::IsSubsetOf;
using ::testing::UnorderedElementsAreArray;

class Simulation {
 public:
  // Unless `is_harmful`, the faults are those that no job may notice.
  Simulation(unsigned seed, bool is_harmful) : world_(seed), is_harmful_(is_harmful) {}

  // Returns the number of faults.
  int run() {
    int faults = 0;
    for (int turn = 0; turn < 4000; ++turn) {
      const int choice = world_.pick(400);
      if (choice < 2) submit_any(0);
      if (choice >= 2 && choice < 6) harmless_fault();
      if (choice >= 6 && choice < 8 && is_harmful_) harmful_fault();
      if (choice == 8) world_.pass_time(Millis(100));
      faults += choice >= 2 && choice < (is_harmful_ ? 8 : 6) ? 1 : 0;
      world_.progress();
    }
    world_.run_for(std::chrono::minutes(20));
    EXPECT_EQ(world_.steps_left(), 0);
    EXPECT_EQ(world_.slots_taken(), 0);
    for (const auto& [id, program] : world_.programs()) check(id, program);
    EXPECT_THAT(world_.inputs_left(), IsEmpty());
    return faults;
  }

  std::set<std::string> kinds_that_succeeded;

 private:
  bool one_in(int count) { return world_.pick(count) == 0; }

  void submit_any(uint64_t script) {
    wire::JobSpec spec;
    Program program{.code = one_in(4) ? 3 : 0};
    spec.mutable_demand()->set_ranks(1 + world_.pick(script == 0 ? 13 : 4));
    spec.set_skip_checks(one_in(2));
    if (one_in(3)) program.input = "input of job " + std::to_string(world_.pick(1000));
    if (one_in(3)) spec.mutable_output_file()->set_path("/out");
    if (script == 0 && one_in(6)) {
      spec.mutable_exec()->set_fanout(world_.pick(3));
      spec.mutable_demand()->set_everywhere(true);
      spec.mutable_demand()->set_takes_no_slot(true);
    } else {
      spec.set_is_script(one_in(script == 0 ? 4 : 8));
      if (!spec.is_script() && one_in(2)) spec.set_mpi("any");
      if (spec.is_script()) program.script = [this](uint64_t job) { run_script(job); };
      if (one_in(5)) spec.set_restarts(1 + world_.pick(2));
      if (one_in(4)) spec.mutable_array()->add_ranges()->set_last(world_.pick(4));
      if (spec.has_array()) spec.mutable_array()->set_most_at_once(world_.pick(3));
      if (one_in(2)) spec.set_time_limit_ms(1000 << world_.pick(8));
      program.overruns = spec.time_limit_ms() != 0 && one_in(5);
      if (one_in(6)) spec.set_name("unfit");
      const int jobs = static_cast<int>(world_.programs().size());
      if (script == 0 && jobs != 0 && one_in(4))
        spec.add_after(std::to_string(1 + world_.pick(jobs)));
    }
    try {
      world_.submit(spec, program, script);
    } catch (const Error& refusal) {
      EXPECT_FALSE(world_.are_all_linked()) << refusal.what();
    }
  }

  void run_script(uint64_t job) {
    for (int count = world_.pick(3); count > 0; --count) submit_any(job);
  }

  void harmless_fault() {
    one_in(3) ? world_.kill_controller() : world_.cut_link(world_.any_node());
  }

  void harmful_fault() {
    const std::string node = world_.any_node();
    switch (world_.pick(5)) {
      case 0:
        return world_.reboot(node);
      case 1:
        world_.cut_link(node);
        return world_.pass_time(Millis(61'000));
      case 2:
        return world_.kill_a_step(node);
      case 3:
        return cancel_any();
      default:
        return world_.fill_disk(one_in(3));
    }
  }

  void cancel_any() {
    const uint64_t job = 1 + world_.pick(std::ssize(world_.programs()) + 1);
    try {
      world_.cancel(one_in(3) ? wire::task_id(job, world_.pick(2)) : job, one_in(2));
    } catch (const Error& refusal) {
      EXPECT_THAT(refusal.what(), ::testing::HasSubstr("cannot be written"));
    }
  }

  void check(uint64_t id, const Program& program) {
    const wire::Job job = world_.record(id);
    const wire::JobSpec spec = world_.spec(id);
    SCOPED_TRACE("job " + std::to_string(id) + ": " + job.outcome().reason() + job.wait_reason());
    ASSERT_TRUE(wire::has_ended(job)) << wire::JobState_Name(job.state());
    EXPECT_EQ(world_.notices[id], 1);
    const bool could_follow = spec.after().empty() ||
                              world_.record(std::stoull(spec.after(0))).state() == wire::SUCCEEDED;
    const auto was_down = [](const wire::Miss& it) { return it.why().cause().ends_with(": down"); };
    const int code = !could_follow                                 ? 130
                     : std::ranges::any_of(job.misses(), was_down) ? 125
                     : program.overruns                            ? 124
                                                                   : program.code;
    EXPECT_THAT(
        job.outcome().exit_code(),
        AnyOf(code, is_harmful_ || spec.name() == "unfit" ? 125 : code, is_harmful_ ? 130 : code));
    const std::vector<std::string> log = world_.log_of(id);
    EXPECT_EQ(world_.viewers.at(id).lines, log);
    if (spec.has_output_file() && !log.empty()) EXPECT_EQ(world_.files.at(id).lines, log);
    if (job.state() == wire::SUCCEEDED) note_kinds(spec, program);
    if (!spec.has_array()) return check_lines(job);
    std::vector<std::string> of_tasks;
    for (const wire::Job& task : world_.tasks(id)) {
      EXPECT_TRUE(wire::has_ended(task));
      check_lines(task);
      std::ranges::copy(world_.log_of(task.id()), std::back_inserter(of_tasks));
    }
    EXPECT_THAT(log, UnorderedElementsAreArray(of_tasks));
    if (job.state() == wire::SUCCEEDED)
      EXPECT_EQ(world_.tasks(id).size(), indexes_of(spec.array()).size());
  }

  // Only a node that is lost may take lines with it, and then the job does not succeed.
  void check_lines(const wire::Job& job) {
    const std::vector<std::string> log = world_.log_of(job.id());
    const std::vector<std::string>& printed = world_.printed[job.id()];
    if (job.state() == wire::SUCCEEDED) EXPECT_EQ(job.exits_size(), job.placement().ranks());
    if (!is_harmful_ || (job.state() == wire::SUCCEEDED && job.attempt() == 1)) {
      EXPECT_THAT(log, UnorderedElementsAreArray(printed));
    } else {
      EXPECT_THAT(log, IsSubsetOf(printed));
    }
  }

  void note_kinds(const wire::JobSpec& spec, const Program& program) {
    for (const auto& [is_so, kind] : {std::pair(spec.has_exec(), "exec"),
                                      {spec.has_array(), "array"},
                                      {spec.is_script(), "script"},
                                      {spec.script() != 0, "in a script"},
                                      {!spec.after().empty(), "after"},
                                      {spec.has_output_file(), "-o"},
                                      {!program.input.empty(), "input"}}) {
      if (is_so) kinds_that_succeeded.insert(kind);
    }
  }

  World world_;
  bool is_harmful_;
};

void simulate(bool is_harmful) {
  const int wanted = std::stoi(variable("BEO_SIMULATED_FAULTS").value_or("10000")) / 2;
  unsigned seed = std::stoul(variable("BEO_SIMULATION_SEED").value_or("1"));
  std::set<std::string> kinds;
  for (int faults = 0; faults < wanted && !::testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("BEO_SIMULATION_SEED=" + std::to_string(seed));
    Simulation simulation(seed, is_harmful);
    faults += simulation.run();
    kinds.merge(simulation.kinds_that_succeeded);
  }
  if (wanted >= 1000) EXPECT_EQ(kinds.size(), 7) << "some kind of job never got through";
}

TEST(RandomFaults, KilledControllersAndShortCutsChangeNoResultAndLoseNoLine) { simulate(false); }

TEST(RandomFaults, WhateverHappensEveryJobEndsOnceAndFreesItsSlots) { simulate(true); }

}  // namespace
}  // namespace beo::controller
