#include <gmock/gmock.h>

#include <clocale>
#include <csignal>
#include <random>

#include "lib/base/text.h"
#include "lib/joblog/record.h"
#include "tui/keys.h"

namespace beo::tui {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

void add_node(Model& model, const std::string& name, int cpus) {
  wire::NodeInfo& node = *model.overview.add_nodes();
  node.mutable_record()->set_name(name);
  node.mutable_record()->mutable_topology()->set_threads(cpus);
  node.set_linked(true);
  node.set_slots(cpus);
  node.add_shares()->set_state(wire::SHARE_OK);
  node.set_cpu_history("\x10\x64\xff\x30");
  node.mutable_sample()->set_memory_bytes(8 << 20);
  node.mutable_sample()->set_swap_bytes(1 << 20);
  node.mutable_sample()->set_temperature_celsius(54);
  wire::TopologyObject& machine = *model.topologies[name].mutable_root();
  machine.set_type("Machine");
  for (int cpu = 0; cpu < cpus; ++cpu) {
    wire::CpuUse& use = *node.mutable_sample()->add_cpus();
    use.set_cpu(cpu);
    use.set_user_percent(75);
    wire::TopologyObject& core = *machine.add_children();
    core.set_type("Core");
    core.set_logical_index(cpu);
    core.add_children()->set_type("PU");
    core.mutable_children(0)->set_os_index(cpu);
  }
}

// Job 7 has four ranks on node1, job 8 waits, and job 6 has failed.
Model cluster(int nodes, int cpus = 4) {
  EXPECT_NE(setlocale(LC_CTYPE, "C.UTF-8"), nullptr);
  Model model;
  for (int i = 1; i <= nodes; ++i) add_node(model, "node" + std::to_string(i), cpus);
  wire::Job& job = *model.overview.add_active();
  job.set_id(7);
  job.set_name("train");
  job.set_state(wire::RUNNING);
  job.mutable_placement()->set_ranks(4);
  wire::NodePlace& place = *job.mutable_placement()->add_nodes();
  place.set_node("node1");
  model.overview.mutable_nodes(0)->add_jobs(7);
  wire::Activity& activity = model.activities["node1"];
  *activity.mutable_cpus() = model.overview.nodes(0).sample().cpus();
  activity.mutable_cpus(0)->set_job_percent(50);
  for (uint32_t rank = 0; rank < 4; ++rank) {
    place.add_ranks()->set_rank(rank);
    place.mutable_ranks(rank)->add_cpus(rank);
    wire::RankUse& use = *activity.add_ranks();
    use.set_job(7);
    use.set_rank(rank);
    use.add_pids(100 + rank);
    activity.add_processes()->set_name("worker" + std::to_string(rank));
  }
  model.overview.add_active()->set_id(8);
  model.overview.mutable_active(1)->set_wait_reason("waiting for 4 free slots");
  wire::Job& failed = *model.finished.add_jobs();
  failed.set_id(6);
  failed.set_state(wire::FAILED);
  failed.mutable_outcome()->set_reason("rank 2 crashed");
  model.log_job = 7;
  for (int i = 1; i <= 100; ++i)
    model.log.push_back({1, false, "epoch " + std::to_string(i) + "."});
  return model;
}

struct Session {
  Model model;
  int width = 80;
  int height = 24;
  Look look{true, 0};
  State state;

  Frame frame() {
    settle(state, model);
    return draw(model, state, width, height, look);
  }
  std::string screen() { return frame().canvas.text(); }

  std::optional<Action> type(std::string_view keys) {
    std::optional<Action> action;
    for (const auto key : split_words(keys))
      action = press({std::string(key)}, state, model, frame());
    return action;
  }

  std::optional<Action> click(const std::string& text) {
    const Frame shown = frame();
    const std::string all = shown.canvas.text();
    const auto lines = split(all, '\n');
    for (size_t y = 0; y < lines.size(); ++y) {
      const size_t at = lines[y].find(text);
      const Key* const key =
          at == all.npos ? nullptr : shown.key_at(width_of(lines[y].substr(0, at)), y);
      if (key != nullptr) return press(*key, state, model, shown);
    }
    ADD_FAILURE() << "nothing to click at " << text << "\n" << all;
    return std::nullopt;
  }
};

TEST(ClusterView, TheLayoutFollowsTheNumberOfNodes) {
  const auto layout = [](int nodes, int width, int height) {
    return Session{cluster(nodes), width, height}.frame().layout;
  };
  EXPECT_EQ(layout(4, 80, 24), Layout::meters);
  EXPECT_EQ(layout(12, 80, 24), Layout::rows);
  EXPECT_EQ(layout(12, 250, 70), Layout::meters);
  EXPECT_EQ(layout(48, 250, 70), Layout::rows);
  EXPECT_EQ(layout(300, 250, 70), Layout::map);
  Session hundreds{cluster(500)};
  EXPECT_GE(hundreds.frame().list_page, 500) << "all are on one screen";
}

TEST(ClusterView, TellsJobsFromOtherLoadAndShowsEachKindOfTrouble) {
  Session session{cluster(4)};
  auto& nodes = *session.model.overview.mutable_nodes();
  nodes[0].mutable_shares(0)->set_state(wire::SHARE_NOT_MOUNTED);
  nodes[1].set_linked(false);
  nodes[1].set_silent_ms(185'000);
  nodes[2].set_silent_ms(4000);
  nodes[3].mutable_record()->set_drained(true);
  EXPECT_THAT(
      session.screen(),
      AllOf(ContainsRegex("0 \\|+#+"), ContainsRegex("1 #+"), HasSubstr("7 train"),
            HasSubstr("54°C"), HasSubstr("node2 down 3m05s"), HasSubstr("node3 stale 4s"),
            HasSubstr("node4 drained"), HasSubstr("share not mounted"), HasSubstr("bad on node1")));
}

TEST(JobView, PointsOutEachRankThatIsAmiss) {
  Session session{cluster(2), 120};
  auto& ranks = *session.model.activities["node1"].mutable_ranks();
  ranks[0].set_idle_seconds(9);
  ranks[1].set_swapping(true);
  ranks[2].set_stranger("firefox (pid 9)");
  (*session.model.overview.mutable_nodes(0)
        ->mutable_sample()
        ->add_gpus()
        ->mutable_memory_by_pid())[103] = 1 << 30;
  session.model.overview.set_job(7);
  (*session.model.overview.mutable_quiet_ms())[0] = 42'000;
  session.type("3");
  EXPECT_THAT(session.screen(),
              AllOf(HasSubstr("rank 0: idle (and 2 more)"), HasSubstr("waiting for 4 free slots"),
                    HasSubstr("rank 2 crashed")));
  session.type("Enter");
  EXPECT_THAT(
      session.screen(),
      AllOf(HasSubstr("42s idle"), HasSubstr("swapping"), HasSubstr("shares its core with firefox"),
            HasSubstr("0: 1.0G"), HasSubstr("epoch 100."), Not(HasSubstr("throttled"))));
  session.model.activities["node1"].set_throttled(true);
  session.type("Home");
  EXPECT_THAT(session.screen(),
              AllOf(HasSubstr("throttled"), HasSubstr("epoch 1."), HasSubstr("paused")));
  session.type("Enter");
  EXPECT_THAT(session.screen(),
              AllOf(ContainsRegex("Core 2.*train:2"), HasSubstr("worker3"), HasSubstr("GPU0")));
}

TEST(HeatMap, GivesAJobNoCreditForAStrangersLoad) {
  Session session{cluster(100)};
  session.look.colours = 256;
  session.type("End");
  const auto first_tile = [&] {
    const Frame frame = session.frame();
    const Rect tile = std::ranges::find(frame.targets, "node1", [](const auto& it) {
                        return it.key.argument;
                      })->area;
    return frame.canvas.at(tile.x, tile.y).ink;
  };
  EXPECT_GE(first_tile(), Ink::other_tile);
  for (auto& cpu : *session.model.activities["node1"].mutable_cpus()) cpu.set_job_percent(70);
  EXPECT_LT(first_tile(), Ink::other_tile);
  EXPECT_GE(first_tile(), Ink::job_tile);
}

TEST(Keys, ReachEveryProcessAndTheEndOfALongLine) {
  Session session{cluster(2)};
  for (int i = 0; i < 60; ++i)
    session.model.activities["node1"].add_processes()->set_name("p" + std::to_string(i));
  session.model.log.push_back({0, true, std::string(200, 'x') + " cause"});
  session.type("F4 z Enter 2 / p 4 2 Enter");
  EXPECT_THAT(session.screen(), AllOf(HasSubstr("node1 up"), HasSubstr(" p42")));
  session.type("End");
  EXPECT_THAT(session.screen(), HasSubstr(" p59"));
  session.type("3 Enter");
  EXPECT_THAT(session.screen(), HasSubstr("x cause"));
}

TEST(Keys, SearchFilterAndSort) {
  Session session{cluster(30)};
  session.model.overview.mutable_nodes(20)->mutable_sample()->set_memory_used_bytes(1 << 20);
  session.type("/ e 2");
  EXPECT_EQ(session.state.node(), "node2");
  session.type("Enter F3 Enter");
  EXPECT_EQ(session.state.node(), "node20");
  session.type("M Home");
  EXPECT_EQ(session.state.node(), "node21");
  session.type("F6 Home Enter I Home");
  EXPECT_EQ(session.state.node(), "node30");
  EXPECT_EQ(session.type("F4 q"), std::nullopt) << "in a prompt, q is a letter";
  session.type("Backspace T r a i n Enter");
  EXPECT_THAT(session.screen(), AllOf(HasSubstr("node1 "), Not(HasSubstr("node30"))));
  session.type("Esc");
  EXPECT_THAT(session.screen(), Not(HasSubstr("filter:")));
}

TEST(Keys, AKillNeedsAYesAndKeepsItsJob) {
  Session session{cluster(2)};
  EXPECT_EQ(session.type("3 k Enter Enter"), std::nullopt);
  session.type("F9 Down Down Down Down Enter");
  EXPECT_THAT(session.screen(), HasSubstr("Send SIGUSR1 to job 7 (train)?"));
  session.model.overview.mutable_active()->DeleteSubrange(0, 1);
  EXPECT_EQ(session.type("y"), (Action{Action::Kind::signal, 7, SIGUSR1}));
  session.type("End k");
  EXPECT_THAT(session.screen(), HasSubstr("has ended"));
}

TEST(Mouse, SelectsOpensSortsAndPressesKeys) {
  Session session{cluster(12)};
  session.click("node3");
  EXPECT_EQ(session.click("Drain"), (Action{.kind = Action::Kind::drain, .node = "node3"}));
  session.click("MEMORY");
  EXPECT_EQ(session.state.pane(View::cluster).sort, "MEMORY");
  session.click("node3");
  EXPECT_EQ(session.state.view, View::node);
  session.click("Jobs");
  EXPECT_EQ(session.click("Attach"), (Action{Action::Kind::attach, 7}));
}

TEST(Canvas, WideLettersLineUpAndEscapesDoNothing) {
  std::ignore = cluster(1);
  Canvas canvas(8, 4, {});
  canvas.write({0, 0, 8, 1}, "日本e\u0301|");
  canvas.write({0, 1, 8, 1}, "\033[2J\033]0;x\aab\xff");
  canvas.write({0, 2, 5, 1}, "日本語");
  canvas.write({0, 3, 8, 1}, "日本");
  canvas.put(1, 3, L'x', Ink::plain);
  EXPECT_EQ(canvas.at(5, 0).letter, L'|');
  EXPECT_THAT(canvas.text(), AllOf(HasSubstr("\n日本…\n x本\n"), HasSubstr("ab"),
                                   Not(HasSubstr("\033")), Not(HasSubstr("2J"))));
}

TEST(LogLines, KeepRanksApartAndTheLastStateOfAProgressBar) {
  wire::LogRecord record;
  for (const auto& [rank, data] :
       {std::pair(0, "10%\r20"), std::pair(1, "a\tb\r\n"), std::pair(0, "%\r")}) {
    record.add_chunks()->set_rank(rank);
    record.mutable_chunks()->rbegin()->set_data(data);
  }
  const auto lines = log_lines(encode_record(record));
  ASSERT_EQ(lines.size(), 2);
  EXPECT_EQ(lines[0].text + "/" + lines[1].text, "20%/a       b");
}

TEST(AnyScreen, SurvivesAnyKeysAndStaysWithinItsSizeAndItsAlphabet) {
  const auto keys = split_words(
      "Up Down Left Right PgUp PgDn Home End Enter Enter Esc Tab v F1 F3 F4 F6 k y a d I P n 1 日 "
      "WheelUp");
  std::mt19937 random(1);
  for (int round = 0; round < 150; ++round) {
    Session session{cluster(std::array{1, 3, 20, 130}[round % 4], std::array{1, 4, 64}[round % 3])};
    session.model.overview.mutable_active(0)->set_name("日本\033[31m語");
    session.look = {round % 2 == 0, std::array{0, 8, 256}[random() % 3]};
    for (int turn = 0; turn < 25; ++turn) {
      session.width = turn == 0 ? 20 : 1 + random() % (round % 5 == 0 ? 250 : 70);
      session.height = turn == 0 ? 5 : 1 + random() % 30;
      session.type(keys[random() % keys.size()]);
      const std::string screen = session.screen();
      for (const auto line : split(screen, '\n'))
        ASSERT_LE(width_of(line), session.width) << screen;
      ASSERT_TRUE(std::ranges::none_of(screen, [&](char it) {
        return it == '\033' || (!session.look.unicode && (it & 0x80) != 0);
      })) << screen;
    }
  }
}

}  // namespace
}  // namespace beo::tui
