// Answers one conversation's questions about this node, on the socket that is its stdin. Unlike
// the agent, it may hang on the share.
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <future>
#include <mutex>
#include <optional>
#include <string_view>
#include <thread>

#include "daemon/probe/chores.h"
#include "daemon/probe/nvml.h"
#include "lib/base/error.h"
#include "lib/base/os/process.h"
#include "lib/copy/receiver.h"
#include "lib/diagnosis/doctor/check.h"
#include "lib/diagnosis/doctor/ports.h"
#include "lib/share/token.h"
#include "lib/share/tree_walk.h"
#include "lib/telemetry/activity.h"
#include "lib/wire/frame.h"
#include "lib/wire/problem.h"

namespace beo::probe {
namespace {

constexpr std::chrono::milliseconds progress_interval{200};
// CPU time is counted in hundredths of a second.
constexpr std::chrono::milliseconds shortest_observation{300};

void say(int socket, const wire::FromProbe& answer) {
  static std::mutex turn;
  std::string frame;
  wire::append_frame(frame, answer);
  const std::scoped_lock mine(turn);
  std::ignore = write_all(socket, frame);
}

// Each check has a thread, so that one which hangs holds up no other.
void gather(int socket, const wire::Brief& brief) {
  const doctor::Site site{"",
                          Environment(brief.caller().environment()),
                          brief.mpi_library(),
                          brief.mpi_subnet(),
                          {brief.names().begin(), brief.names().end()},
                          brief.python()};
  for (const doctor::Check& check : doctor::all_checks()) {
    std::thread([socket, site, check] {
      wire::FromProbe answer;
      try {
        const doctor::Facts facts = check.gather(site);
        answer.mutable_facts()->set_check(check.name);
        answer.mutable_facts()->mutable_values()->insert(facts.values.begin(), facts.values.end());
      } catch (const std::exception& error) {
        *answer.mutable_problem() = wire::to_problem(Error(check.name + ": " + error.what()));
      }
      say(socket, answer);
    }).detach();
  }
}

class Conversation {
 public:
  explicit Conversation(int socket) : socket_(socket) {}

  void answer(const wire::ToProbe& question) {
    wire::FromProbe answer;
    if (question.has_gather()) return gather(socket_, question.gather());
    if (question.has_visit()) return visit(question.visit());
    if (question.has_look()) {
      *answer.mutable_look() = look_at_share(question.share());
    } else if (question.has_plant()) {
      *answer.mutable_planted() = token_.emplace(question.share()).report();
    } else if (question.has_collect() && token_) {
      *answer.mutable_collected() = token_->collect();
      token_.reset();
    } else if (question.has_walk()) {
      *answer.mutable_tree() = walk(question.walk());
    } else if (question.has_listen()) {
      *answer.mutable_listening() = doctor::start_listening(question.listen());
    } else if (question.has_observe()) {
      *answer.mutable_activity() = observe(question.observe());
    } else if (question.has_gpus()) {
      *answer.mutable_gpus() = read_gpus();
    } else if (question.has_dial()) {
      *answer.mutable_dialled() = doctor::dial(question.dial());
    } else if (!chores_.answer(question, answer)) {
      throw Error("its agent is older than the head's", "beoctl node upgrade {hosts}");
    }
    say(socket_, answer);
  }

 private:
  void visit(const wire::Token& token) const {
    wire::FromProbe answer;
    const wire::Visited& visited = *answer.mutable_visited() = visit_token(token);
    const bool has_written = !visited.reply().empty() && visited.write_failure() == 0;
    answer.set_more(has_written);
    say(socket_, answer);
    if (!has_written) return;
    answer.set_more(false);
    *answer.mutable_lock() = try_token_lock(token);
    say(socket_, answer);
  }

  wire::Activity observe(const wire::Observe& request) {
    if (!meter_) meter_.emplace(observed_ = Clock::now());
    std::this_thread::sleep_until(observed_ + shortest_observation);
    return meter_->measure(request, observed_ = Clock::now());
  }

  wire::TreePart walk(const wire::Walk& request) {
    if (!tree_) tree_.emplace(request.root());
    auto work = std::async(std::launch::async, [&] {
      if (!request.only().empty())
        return tree_->read_again({request.only().begin(), request.only().end()});
      if (!request.only_count()) return tree_->next_part(true);
      while (!tree_->next_part(false).last()) continue;
      return tree_->progress();
    });
    while (work.wait_for(progress_interval) == std::future_status::timeout) {
      wire::FromProbe answer;
      answer.set_more(true);
      *answer.mutable_tree() = tree_->progress();
      say(socket_, answer);
    }
    return work.get();
  }

  int socket_;
  std::optional<PlantedToken> token_;
  std::optional<TreeWalk> tree_;
  std::optional<ActivityMeter> meter_;
  Time observed_;
  Chores chores_;
};

// Answers each wire::ToProbe in turn, until the socket is closed.
void converse(int socket) {
  Conversation conversation(socket);
  wire::FrameReader reader;
  std::array<char, 262144> block;
  try {
    for (ssize_t count = 0; (count = read(socket, block.data(), block.size())) > 0;) {
      reader.feed({block.data(), static_cast<size_t>(count)});
      while (const auto frame = reader.next())
        conversation.answer(wire::parse<wire::ToProbe>(*frame).value_or(wire::ToProbe()));
    }
  } catch (const Error& error) {
    wire::FromProbe answer;
    *answer.mutable_problem() = wire::to_problem(error);
    say(socket, answer);
  }
}

}  // namespace
}  // namespace beo::probe

namespace {

// Leaves time to clean up. An exit also ends a wait for an NFS server.
void exit_when_closed() {
  pollfd socket{STDIN_FILENO, POLLRDHUP, 0};
  while (poll(&socket, 1, -1) <= 0) continue;
  std::this_thread::sleep_for(std::chrono::seconds(1));
  if (beo::has_copy_under_way()) std::this_thread::sleep_for(std::chrono::minutes(1));
  _exit(0);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 2 && std::string_view(argv[1]) == "driver") {
    beo::probe::print_driver_facts();
    _exit(0);
  }
  if (isatty(STDIN_FILENO) == 1)
    throw beo::usage_error("this program is started by beoctl, not by hand");
  beo::prepare_daemon();
  std::thread(exit_when_closed).detach();
  beo::probe::converse(STDIN_FILENO);
  _exit(0);  // without waiting for a check that hangs
} catch (const std::exception& error) {
  fprintf(stderr, "beo-probe: %s\n", error.what());
  return beo::exit_code::failure;
}
