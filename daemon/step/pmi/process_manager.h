// All that an MPI library expects of the process that has started it, for this node's ranks. Each
// rank is offered both PMI-1 and PMIx, and takes the one that its library speaks. So nobody has to
// know beforehand which MPI a script will load.
#pragma once

#include <sys/types.h>

#include <functional>
#include <list>
#include <string>

#include "daemon/step/pmi/pmi1_service.h"
#include "daemon/step/pmi/pmix_service.h"
#include "lib/base/os/fd.h"
#include "lib/base/os/poller.h"
#include "lib/mpi/rank_environment.h"

namespace beo::step {

// Takes the notes of the library that ranks preload; see lib/pmi/notes.h.
class NoteSocket {
 public:
  using OnNote = std::function<void(pid_t writer, std::string_view note)>;

  explicit NoteSocket(OnNote on_note);

  void arm(Poller& poller);

  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  OnNote on_note_;
  std::string name_;
  Fd listener_;
  std::list<Fd> connections_;
};

class ProcessManager {
 public:
  ProcessManager(Context& context, const NodeFacts& facts);

  // This node's index in the placement.
  [[nodiscard]] uint32_t node() const { return node_; }

  // Null if it is known already.
  const pmi::World* add_world(const wire::World& description);

  // What a rank needs before it starts.
  struct Contact {
    Fd socket;
    Environment variables;
  };
  [[nodiscard]] Contact admit(Rank& rank, const pmi::World& world);

  // For a rank that has ended, before its record is made.
  void dismiss(const Rank& rank);

  void take(const wire::PmiMessage& message);

  // For a new connection to the controller.
  void send_again();

  void arm(Poller& poller);
  void tick(Time now) { names_.tick(now); }
  void reaped(pid_t pid, int status) { pmix_.reaped(pid, status); }

  // When no rank is left.
  void stop() { pmix_.stop(); }

 private:
  void serve(const wire::PmiRequest& request, pmi::OnAnswer on_answer);
  void on_note(pid_t writer, std::string_view note);

  Context& context_;
  uint32_t node_;
  std::string name_;  // unique to the job's attempt
  Members members_;
  pmi::NameService names_;
  pmi::Exchange exchange_;
  Pmi1Service pmi1_;
  PmixService pmix_;
  NoteSocket notes_;
};

}  // namespace beo::step
