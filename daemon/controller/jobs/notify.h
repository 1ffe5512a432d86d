// Runs each --notify command once, whenever the controller dies. A token file is made before the
// job's end goes on record, and only the shell that manages to delete it runs the command.
#pragma once

#include "daemon/controller/store/store.h"
#include "lib/state/places.h"

namespace beo::controller {

class Notifier {
 public:
  Notifier(ControllerFolder folder, const Store& store);

  void expect(uint64_t job) const;
  void start(const wire::Job& job, const wire::JobSpec& spec);

  // Starts what an earlier controller, or an earlier try, did not.
  void tick();

 private:
  [[nodiscard]] std::string token_of(uint64_t job) const;
  void run(const wire::Job& job, const wire::JobSpec& spec, const std::string& token);

  ControllerFolder folder_;
  const Store& store_;
  bool may_be_behind_ = true;
};

}  // namespace beo::controller
