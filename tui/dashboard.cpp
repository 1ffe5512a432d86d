#include "tui/dashboard.h"

#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "lib/base/os/process.h"
#include "lib/client/terminal.h"
#include "lib/wire/task_id.h"
#include "tui/feed.h"
#include "tui/keys.h"
#include "tui/screen.h"

namespace beo::tui {
namespace {

// Long enough for a first overview, so that the screen does not start empty.
constexpr Millis first_frame_within{60};
constexpr Millis time_for_details{1500};

Fd take_over_signals() {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : {SIGWINCH, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGCONT, SIGCHLD})
    sigaddset(&set, number);
  sigprocmask(SIG_BLOCK, &set, nullptr);
  return Fd(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
}

class Dashboard {
 public:
  Dashboard(client::Head& head, Model model, State state, Look look)
      : model_(std::move(model)),
        state_(std::move(state)),
        feed_(head, model_, state_),
        screen_(look) {}

  int run() {
    feed_.draw_at = Clock::now() + first_frame_within;
    while (!exit_code_) {
      feed_.tick(Clock::now());
      if (feed_.draw_at && Clock::now() >= *feed_.draw_at) redraw();
      Poller poller;
      feed_.arm(poller);
      poller.on(signals_.get(), POLLIN, [this] { read_signals(false); });
      poller.on(STDIN_FILENO, POLLIN, [this] { read_keys(); });
      poller.wake_at(feed_.draw_at);
      poller.wait();
    }
    return *exit_code_;
  }

 private:
  void redraw() {
    feed_.draw_at.reset();
    if (!model_.overview.nodes().empty()) settle(state_, model_);
    frame_ = screen_.show(model_, state_);
    // Or a log that has come to fit would stay paused.
    int& scroll = state_.pane(state_.view).scroll;
    if (!state_.help) scroll = std::min(scroll, frame_.most_scroll);
  }

  // While a child has the terminal, the signals of its keys are the child's.
  void read_signals(bool were_for_a_child) {
    for (signalfd_siginfo signal{}; read(signals_.get(), &signal, sizeof signal) > 0;) {
      const int number = static_cast<int>(signal.ssi_signo);
      if ((number == SIGWINCH || number == SIGCONT) && !were_for_a_child) {
        screen_.refit();
        feed_.draw_at = Clock::now();
      } else if (number == SIGTERM || number == SIGHUP) {
        exit_code_ = exit_code::signal_base + number;
      } else if (number == SIGINT && !were_for_a_child) {
        exit_code_ = 0;
      }
    }
  }

  void read_keys() {
    if (client::is_broken(STDIN_FILENO, 0)) exit_code_ = exit_code::signal_base + SIGHUP;
    while (!exit_code_) {
      const auto key = screen_.next_key(frame_);
      if (!key) return;
      if (const auto action = press(*key, state_, model_, frame_)) carry_out(*action);
      redraw();  // the next key may depend on the layout
    }
  }

  void carry_out(const Action& action) {
    if (action.kind == Action::Kind::quit) {
      exit_code_ = 0;
    } else if (action.kind == Action::Kind::redraw) {
      screen_.refit();
    } else if (!model_.outage.empty()) {
      feed_.tell("That needs the controller.", true);
    } else if (action.kind == Action::Kind::attach) {
      attach(action.job);
    } else {
      feed_.carry_out(action);
    }
  }

  void attach(uint64_t job) {
    feed_.hang_up();
    Screen::leave();
    const std::string id = wire::job_label(job);
    const pid_t child = fork();
    if (child == 0) {
      reset_signals();
      execl("/proc/self/exe", "beoctl", "attach", id.c_str(), nullptr);
      _exit(exit_code::refused);
    }
    const int status = child < 0 ? 0 : await_child(child);
    if (!exit_code_ && (!WIFEXITED(status) || WEXITSTATUS(status) != exit_code::detached))
      await_any_key();
    screen_.refit();
  }

  int await_child(pid_t child) {
    // After Ctrl-Z, ncurses would take the terminal back from under it.
    struct sigaction own{};
    const struct sigaction plain{};
    sigaction(SIGTSTP, &plain, &own);
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
      if (exit_code_) kill(child, SIGTERM);
      await_signal_or(-1);
    }
    read_signals(true);
    sigaction(SIGTSTP, &own, nullptr);
    return status;
  }

  // Whether there was input.
  bool await_signal_or(int input) {
    std::array<char, 64> keys;
    bool has_input = false;
    Poller poller;
    poller.on(signals_.get(), POLLIN, [this] { read_signals(true); });
    poller.on(input, POLLIN, [&] { has_input = true; });
    poller.wait();
    if (has_input) std::ignore = read(input, keys.data(), keys.size());
    return has_input;
  }

  // Or the job's last words would vanish at once.
  void await_any_key() {
    std::ignore = write_all(STDOUT_FILENO, "\nPress any key to return to the dashboard. ");
    {
      const client::RawMode raw(false);
      while (!exit_code_ && !await_signal_or(STDIN_FILENO)) continue;
    }
    std::ignore = write_all(STDOUT_FILENO, "\n");
  }

  Model model_;
  State state_;
  Feed feed_;
  Fd signals_ = take_over_signals();
  Screen screen_;
  Frame frame_;
  std::optional<int> exit_code_;
};

}  // namespace

int run_dashboard(client::Head& head, Model model, State state, bool wants_ascii) {
  return Dashboard(head, std::move(model), std::move(state), plain_look(wants_ascii)).run();
}

std::string one_frame(client::Head& head, Model model, State state, int width, bool wants_ascii) {
  model.idle_after_seconds = 0;  // there is only one look
  Feed feed(head, model, state);
  std::optional<Time> deadline;
  for (;;) {
    feed.tick(Clock::now());
    if (model.overview.nodes().empty() && !model.outage.empty() && model.age_ms > 10'000)
      throw Error(model.outage, "beoctl status");
    if (!deadline && !model.overview.nodes().empty()) deadline = Clock::now() + time_for_details;
    if (feed.is_complete() || (deadline && Clock::now() >= *deadline)) break;
    Poller poller;
    feed.arm(poller);
    poller.wake_at(deadline);
    poller.wait();
  }
  return printout(model, state, width, plain_look(wants_ascii));
}

}  // namespace beo::tui
