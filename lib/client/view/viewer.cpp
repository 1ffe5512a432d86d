#include "lib/client/view/viewer.h"

#include <fmt/core.h>

#include <cerrno>
#include <csignal>
#include <thread>

#include "lib/base/error.h"
#include "lib/base/os/poller.h"
#include "lib/base/random.h"
#include "lib/base/text.h"
#include "lib/client/job_report.h"
#include "lib/client/terminal.h"
#include "lib/client/view/stdin_source.h"
#include "lib/wire/job_facts.h"

namespace beo::client {
namespace {

using namespace std::chrono_literals;
using How = ViewEnd::How;

// sshd closes a command's streams one after another.
constexpr int closing_ms = 100;

class Viewer {
 public:
  Viewer(Head& head, Connection connection, ViewOptions options)
      : head_(head),
        connection_(std::move(connection)),
        options_(std::move(options)),
        printer_(options_.print, options_.watch) {
    if (is_onlooker()) return;
    options_.watch.set_writer(random_number() | 1);
    if (!options_.leaves_stdin)
      stdin_.emplace(options_.role != Role::attacher, options_.role == Role::feeder);
  }

  ViewEnd run() {
    try {
      watch();
      while (!leaving_ && !(finished_ && !printer_.has_unwritten())) turn();
    } catch (const Error&) {
      printer_.leave(true);
      throw;
    }
    if (options_.watch.copies() && !leaving_) tell_of_whole_copy();
    if (options_.on_progress) options_.on_progress(nullptr);
    raw_.reset();
    end_.has_cut_input = end_.how == How::detached && stdin_ && stdin_->is_in_mid_stream();
    end_.missed_output = printer_.has_marked_a_gap();
    end_.met_damage = printer_.has_met_damage();
    end_.is_log_removed = printer_.is_log_removed();
    const bool quiet =
        !leaving_ && (!options_.tells_progress || end_.job.state() == wire::SUCCEEDED);
    printer_.leave(!quiet);
    return end_;
  }

 private:
  void turn() {
    while (const auto signal = next_signal()) on_signal(*signal);
    if (leaving_) return;
    if (printer_.has_unwritten()) {
      write();
    } else if (const auto reply = connection_.next()) {
      on_reply(*reply);
    } else if (!connection_.socket().is_open()) {
      reconnect();
    } else {
      wait();
    }
  }

  // While the reader stalls, a new controller must still learn that this viewer is here.
  void write() {
    if (options_.on_progress) options_.on_progress(nullptr);
    alarm(1);
    const auto failure = printer_.write();
    alarm(0);
    if (failure) return on_write_failure(*failure);
    const wire::FrameSocket& socket = connection_.socket();
    if (printer_.has_unwritten() && !finished_ && head_.distant() == nullptr &&
        (!socket.is_open() || is_broken(socket.fd(), 0)) && !head_.was_stopped())
      reconnect();
  }

  void wait() {
    if (options_.on_settled && end_.job.id() != 0 && (!stdin_ || stdin_->is_settled()))
      std::exchange(options_.on_settled, nullptr)();
    Poller poller;
    poller.on(signals_, POLLIN, [] {});
    if (options_.on_progress) {
      options_.on_progress(&end_.job);
      poller.wake_at(Clock::now() + 200ms);
    }
    wire::FrameSocket& socket = connection_.socket();
    poller.on(socket.fd(), socket.wanted_events(), [&] { socket.transfer(); });
    if (stdin_ && stdin_->is_in_background()) {
      poller.wake_at(Clock::now() + 200ms);  // `fg` sends no signal to a job that is running
    } else {
      enter_full_screen();
      if (const auto events = stdin_ && input_open_ ? stdin_->wanted_events() : std::nullopt)
        poller.on(STDIN_FILENO, *events, [this] { read_stdin(); });
    }
    poller.wait();
  }

  void watch() {
    wire::Request request;
    *request.mutable_watch() = options_.watch;
    connection_.send(request);
    if (cancel_) send_cancel();
  }

  void reconnect() {
    input_open_ = false;
    if (!connection_.link_trouble().empty()) tell_of_break(connection_.link_trouble());
    std::this_thread::sleep_for(50ms);
    try {
      auto fresh = head_.reconnect(connection_.link());
      if (!fresh) return leave(How::stopped);
      connection_ = std::move(*fresh);
      watch();
    } catch (const Error& error) {
      tell_of_break(error.what());
      std::this_thread::sleep_for(1s);
    }
  }

  // A cause that needs the user is worth a second line.
  void tell_of_break(const std::string& cause) {
    const bool needs_user = connection_.link() && connection_.link()->needs_answers();
    if (!break_cause_.empty() && (!needs_user || cause == break_cause_)) return;
    break_cause_ = cause;
    if (!options_.watch.copies()) printer_.say(cause + "; reconnecting");
  }

  void on_reply(const wire::Reply& reply) {
    if (reply.has_watching()) on_watching(reply.watching());
    if (reply.has_job()) on_job(reply.job());
    if (reply.has_notice()) printer_.say(reply.notice());
    if (reply.has_log()) {
      note_launch();
      printer_.add(reply.log());
      options_.watch.set_offset(reply.log().next_offset());
    }
    if (reply.has_input_open() && stdin_) {
      input_open_ = true;
      for (const wire::Input& input : stdin_->not_taken()) send_input(input);
    }
    if (reply.has_input_taken() && stdin_) {
      stdin_->taken(reply.input_taken());
      if (options_.role == Role::feeder && stdin_->is_closed()) leave(How::detached);
    }
    if (reply.has_end()) {
      if (reply.end().launched()) note_launch();
      printer_.finish(end_.job = reply.end());
      if (options_.watch.copies() && end_.job.launched()) printer_.report(end_.job);
      finished_ = true;
    }
  }

  void note_launch() {
    if (options_.on_launch) std::exchange(options_.on_launch, nullptr)();
  }

  void tell_of_whole_copy() {
    wire::Request request;
    request.mutable_copied()->set_is_complete(true);
    if (printer_.has_marked_a_gap()) request.set_copy_failure("some output was lost");
    connection_.send(request);
  }

  void on_watching(const wire::Watching& watching) {
    if (!std::exchange(break_cause_, {}).empty() && !options_.watch.copies())
      printer_.say("reconnected");
    if (end_.job.id() == 0) {
      if (options_.tells_progress && options_.watch.job().empty()) {
        printer_.say(fmt::format("job {} ({}){}", wire::job_label(watching.job().id()),
                                 printable(watching.job().name()),
                                 wire::has_ended(watching.job()) ? " has ended" : ""));
      }
      printer_.start(watching);
    }
    options_.watch.set_job(wire::job_label(watching.job().id()));
    options_.watch.set_offset(watching.offset());
    options_.watch.clear_tail_lines();
    on_job(watching.job());
  }

  void on_job(const wire::Job& job) {
    const wire::Job before = std::exchange(end_.job, job);
    printer_.describe_ranks(job);
    if (job.launched()) note_launch();
    if (!options_.tells_progress) return;
    if (job.wait_reason() != before.wait_reason() && !job.wait_reason().empty()) {
      const bool is_queued = job.state() == wire::QUEUED && job.attempt() <= 1;
      printer_.say(fmt::format("job {}{}: {}", wire::job_label(job.id()),
                               is_queued ? " is queued" : "", job.wait_reason()));
    }
    if (job.launched() && std::exchange(options_.tells_placement, false))
      printer_.say(placement_of(job));
    if (options_.role == Role::launcher && !before.has_placement()) {
      for (const auto& warning : job.placement().warnings()) printer_.say("warning: " + warning);
    }
  }

  void enter_full_screen() {
    if (raw_ || !options_.full_screen || !end_.job.interactive() || !wire::is_running(end_.job) ||
        isatty(options_.print.out) != 1) {
      return;
    }
    raw_.emplace(is_onlooker());
    send_window(options_.role == Role::attacher);
  }

  void read_stdin() {
    const auto input = stdin_->read();
    if (!input) return;
    // When SSH drops, stdin ends too. That is not the end of the job's input.
    if (input->end() && stdin_->may_be_from_sshd() && is_broken(options_.print.out, 10) &&
        is_broken(options_.print.err, closing_ms)) {
      return leave(How::detached);
    }
    send_input(*input);
  }

  void send_input(const wire::Input& input) {
    wire::Request request;
    *request.mutable_input() = input;
    connection_.send(request);
  }

  void send_window(bool redraw) {
    const auto window = window_size();
    if (!window || is_onlooker() || !wire::is_running(end_.job)) return;
    wire::Request request;
    *request.mutable_resize()->mutable_window() = *window;
    request.mutable_resize()->set_redraw(redraw);
    connection_.send(request);
  }

  void on_signal(int number) {
    if (number == SIGWINCH || number == SIGCONT) return send_window(false);
    if (number == SIGTERM && options_.ends_with_caller && !cancel_)
      return cancel("the job that started it is ending");
    if (number != SIGINT) return leave(How::detached);
    if (is_onlooker() || wire::has_ended(end_.job) || (cancel_ && cancel_->at_once()))
      return leave(How::interrupted);
    if (options_.role == Role::attacher && !cancel_ && Clock::now() > confirm_until_) {
      confirm_until_ = Clock::now() + 2s;
      return printer_.say(
          fmt::format("Ctrl-C again cancels job {}; Ctrl-\\ detaches", options_.watch.job()));
    }
    if (!break_cause_.empty() && !cancel_)
      printer_.say("the job is cancelled once the head is in reach; Ctrl-\\ leaves it running");
    cancel("by Ctrl-C");
  }

  void cancel(const std::string& reason) {
    const bool again = cancel_.has_value();
    cancel_.emplace().set_reason(reason);
    cancel_->set_at_once(again);
    send_cancel();
  }

  void send_cancel() {
    wire::Request request;
    *request.mutable_cancel() = *cancel_;
    connection_.send(request);
  }

  void on_write_failure(const Printer::Failure& failure) {
    if (!failure.is_stderr) end_.write_error = failure.cause;
    if (options_.watch.copies()) {
      wire::Request request;
      request.set_copy_failure(errno_text(failure.cause));
      connection_.send(request);
      return leave(How::unwritable);
    }
    const int other = failure.is_stderr ? options_.print.out : options_.print.err;
    if (is_broken(other, failure.is_stderr && stderr_failed_ ? 0 : closing_ms))
      return leave(How::detached);
    if (failure.is_stderr) {
      stderr_failed_ = true;
      return;
    }
    // A full disk is no reason to end a job whose log is whole.
    if (options_.role != Role::launcher || failure.cause != EPIPE) return leave(How::unwritable);
    printer_.silence();
    if (!cancel_) cancel("its output was closed");
  }

  [[nodiscard]] bool is_onlooker() const { return options_.role == Role::onlooker; }

  void leave(How how) {
    end_.how = how;
    leaving_ = true;
  }

  Head& head_;
  Connection connection_;
  ViewOptions options_;
  Printer printer_;
  int signals_ = catch_signals();
  std::optional<StdinSource> stdin_;
  std::optional<RawMode> raw_;
  std::optional<wire::Cancel> cancel_;
  ViewEnd end_;
  std::string break_cause_;
  Time confirm_until_;
  bool input_open_ = false;
  bool finished_ = false;
  bool leaving_ = false;
  bool stderr_failed_ = false;
};

}  // namespace

ViewEnd view(Head& head, Connection connection, ViewOptions options) {
  return Viewer(head, std::move(connection), std::move(options)).run();
}

}  // namespace beo::client
