// Takes the notes of the library that ranks preload; see lib/pmi/notes.h.
#pragma once

#include <sys/types.h>
#include <functional>
#include <list>
#include <string>

#include "lib/base/fd.h"
#include "lib/base/poller.h"

namespace beo::step {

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

}  // namespace beo::step
