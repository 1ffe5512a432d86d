// What a step keeps from one job to the next. Starting a step costs more than a short task does, so
// one that has ended cleanly waits for another job, as a spare.
#pragma once

#include <optional>
#include <string>

#include "daemon/step/checks/mount_watch.h"
#include "daemon/step/process/title.h"
#include "lib/wire/frame_socket.h"
#include "lib/wire/step.pb.h"

namespace beo::step {

class Post {
 public:
  Post(std::string spare_folder, Fd opened_folder, Fd listening, Fd connection, Fd lifeline,
       Title title);

  // The step starts in its folder, since the agent may rename that at any moment.
  [[nodiscard]] static Fd open_folder();

  // The order to start, or nothing if the step is no longer wanted.
  [[nodiscard]] std::optional<wire::ToStep> await_job();

  // After a job of which no process is left. False if the step must exit instead.
  [[nodiscard]] bool become_spare();

  // Tells the agent that nothing was left running.
  void leave() const;

  // The next signal that has come, other than SIGCHLD.
  [[nodiscard]] std::optional<int> read_signals() const;

  std::string folder;           // as it is named for the present job
  std::string listable_folder;  // a name for it that PATH can hold
  std::string programs;  // the same for the folder of beoctl's programs and the preloaded libraries
  MountWatch mounts;
  Fd signals;
  Fd keeper;  // ends if the keeper dies
  Fd listener;
  wire::FrameSocket agent;

 private:
  [[nodiscard]] bool is_as_new() const;
  void take_folder_of(const wire::StepId& id);

  std::string spare_folder_;
  Fd folder_;
  Fd kit_;
  Title title_;
  int priority_;
};

}  // namespace beo::step
