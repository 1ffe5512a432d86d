// Nodes and a hub, over links that break and with a controller that restarts at random.
#include <gmock/gmock.h>

#include <deque>
#include <random>

#include "lib/pmi/exchange.h"
#include "lib/pmi/hub.h"
#include "lib/pmi/limits.h"
#include "lib/wire/frame.h"
#include "tests/unit/scratch.h"

namespace beo::pmi {
namespace {

using beo::testing::error_of;
using ::testing::HasSubstr;

constexpr uint32_t node_count = 4;

// Each node goes through rounds. In one it publishes a name, which must be done exactly once, and
// then meets others at a fence: all nodes in an even round, and two pairs in an odd one.
class Network {
 public:
  Network(unsigned seed, int rounds, size_t part_size)
      : random_(seed), rounds_(rounds), part_size_(part_size) {
    for (uint32_t number = 0; number < node_count; ++number) {
      nodes_.emplace_back(Exchange(
          number, node_count,
          [this, number](const auto& message) { post(number, nodes_[number].up, message); },
          [this](const auto& request, OnAnswer on_answer) {
            names_.serve(request, std::move(on_answer), {});
          }));
    }
    restart_controller();
    for (uint32_t number = 0; number < node_count; ++number) begin_round(number);
  }

  void turn(bool with_faults) {
    const uint32_t number = random_() % node_count;
    Node& node = nodes_[number];
    const unsigned choice = random_() % 100;
    if (choice < 10) {
      link(number);
    } else if (choice < 52 && !node.up.empty()) {
      hub_->take(number, next_of(node.up));
    } else if (choice < 97 && !node.down.empty()) {
      node.exchange.take(next_of(node.down));
    } else if (choice >= 97 && with_faults) {
      choice == 99 ? restart_controller() : unlink(node);
    }
  }

  [[nodiscard]] bool is_done() const {
    return std::ranges::all_of(nodes_, [&](const Node& it) { return it.round == rounds_; });
  }

  [[nodiscard]] size_t kept() const {
    size_t count = hub_->kept();
    for (const Node& node : nodes_) count += node.exchange.kept();
    return count;
  }

 private:
  using Queue = std::deque<wire::PmiMessage>;

  struct Node {
    Exchange exchange;
    Queue up;
    Queue down;
    bool is_linked = false;
    int round = 0;
  };

  static wire::PmiMessage next_of(Queue& queue) {
    wire::PmiMessage message = std::move(queue.front());
    queue.pop_front();
    return message;
  }

  void post(uint32_t number, Queue& queue, const wire::PmiMessage& message) {
    EXPECT_LT(message.ByteSizeLong(), wire::max_frame_bytes);
    if (nodes_[number].is_linked) queue.push_back(message);
  }

  static void unlink(Node& node) {
    node.is_linked = false;
    node.up.clear();
    node.down.clear();
  }

  void link(uint32_t number) {
    if (std::exchange(nodes_[number].is_linked, true)) return;
    hub_->brief(number);
    nodes_[number].exchange.send_again();
  }

  void restart_controller() {
    for (Node& node : nodes_) unlink(node);
    hub_.emplace(node_count, [this](uint32_t number, const auto& message) {
      post(number, nodes_[number].down, message);
    });
  }

  [[nodiscard]] std::string part_of(uint32_t number, int round) const {
    return std::to_string(number) + "/" + std::to_string(round) + std::string(part_size_, '.');
  }

  void begin_round(uint32_t number) {
    if (nodes_[number].round == rounds_) return;
    wire::PmiRequest request;
    request.mutable_publish()->add_pairs()->set_key(std::to_string(++names_asked_));
    nodes_[number].exchange.ask(request, [this, number](const wire::PmiAnswer& answer) {
      EXPECT_EQ(answer.failure(), "");
      meet(number);
    });
  }

  void meet(uint32_t number) {
    const int round = nodes_[number].round;
    wire::PmiRequest request;
    wire::Fence& fence = *request.mutable_fence();
    std::vector<std::string> wanted;
    for (uint32_t other = 0; other < node_count; ++other) {
      if (round % 2 == 1 && other % 2 != number % 2) continue;
      fence.add_nodes(other);
      fence.mutable_name()->append(std::to_string(other));
      wanted.push_back(part_of(other, round));
    }
    fence.set_data(part_of(number, round));
    nodes_[number].exchange.ask(request, [=, this](const wire::PmiAnswer& answer) {
      EXPECT_TRUE(std::ranges::equal(answer.data(), wanted)) << "in round " << round;
      EXPECT_EQ(nodes_[number].round++, round);
      begin_round(number);
    });
  }

  std::mt19937 random_;
  int rounds_;
  size_t part_size_;
  std::deque<Node> nodes_;
  std::optional<Hub> hub_;
  NameService names_;
  int names_asked_ = 0;
};

void run_to_the_end(Network& network, bool with_faults) {
  for (int turn = 0; turn < 1'000'000 && !network.is_done(); ++turn) network.turn(with_faults);
  ASSERT_TRUE(network.is_done());
}

TEST(Exchange, EveryFenceEndsOnceWithAllItsDataWhateverBreaks) {
  for (unsigned seed = 1; seed <= 500 && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Network network(seed, 12, 0);
    run_to_the_end(network, true);
  }
}

TEST(Exchange, AFenceLargerThanAFrameArrivesWhole) {
  for (unsigned seed = 1; seed <= 3; ++seed) {
    Network network(seed, 1, wire::max_frame_bytes / 3);
    run_to_the_end(network, true);
  }
}

TEST(Exchange, ALongJobKeepsOnlyItsLastFences) {
  Network network(1, 2000, 0);
  for (int turn = 0; turn < 500; ++turn) network.turn(true);
  run_to_the_end(network, false);
  EXPECT_LT(network.kept(), 30);
}

TEST(Exchange, RefusesWhatIsTooLarge) {
  wire::PmiMessage message;
  wire::Fence& fence = *message.mutable_request()->mutable_fence();
  fence.set_data(std::string(largest_request + 1, '.'));
  Exchange exchange(0, 2, {}, {});
  EXPECT_THAT(error_of([&] { exchange.ask(message.request(), {}); }), HasSubstr("more than 8"));
  Hub hub(100, {});
  EXPECT_THAT(error_of([&] {
                for (uint32_t node = 0; node < 99; ++node) hub.take(node, message);
              }),
              HasSubstr("more than 24"));
}

TEST(Exchange, BarriersThatNeverEndCannotFillAStepOrTheController) {
  Hub hub(2, {});
  Exchange exchange(0, 2, [](const auto& /*message*/) {}, {});
  wire::PmiMessage message;
  wire::Fence& fence = *message.mutable_request()->mutable_fence();
  fence.set_data(std::string(largest_request, '.'));
  const auto open_many = [&](const auto& open) {
    return error_of([&] {
      for (int count = 0; count < 8; ++count) {
        fence.set_name(std::to_string(count));
        open();
      }
    });
  };
  EXPECT_THAT(open_many([&] { exchange.ask(message.request(), {}); }), HasSubstr("more than 48"));
  EXPECT_THAT(open_many([&] { hub.take(0, message); }), HasSubstr("more than 48"));
}

TEST(NameService, ALookupWaitsForItsNameOrItsTimeLimit) {
  NameService names;
  std::vector<std::string> found;
  const auto look_up = [&](const char* key, int timeout_ms) {
    wire::PmiRequest request;
    request.mutable_lookup()->add_keys(key);
    request.mutable_lookup()->set_wait(true);
    request.mutable_lookup()->set_timeout_ms(timeout_ms);
    names.serve(
        request,
        [&](const auto& it) { found.push_back(it.pairs().empty() ? "none" : it.pairs(0).value()); },
        {});
  };
  look_up("port", 0);
  look_up("port", 500);
  wire::PmiRequest request;
  request.mutable_publish()->set_until_read(true);
  wire::KeyValue& pair = *request.mutable_publish()->add_pairs();
  pair.set_key("port");
  pair.set_value("once");
  names.serve(request, [](const auto&) {}, {});
  EXPECT_THAT(found, ::testing::ElementsAre("once"));
  EXPECT_EQ(names.deadline(), Time(Millis(500)));
  names.tick(Time(Millis(500)));
  EXPECT_THAT(found, ::testing::ElementsAre("once", "none"));
}

}  // namespace
}  // namespace beo::pmi
