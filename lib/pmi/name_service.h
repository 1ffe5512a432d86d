// The names that a job's ranks publish and look up, as with MPI_Publish_name. The step on the job's
// first node keeps them, since steps outlive the controller.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>

#include "lib/base/clock.h"
#include "lib/wire/pmi.pb.h"

namespace beo::pmi {

// Takes an answer, which may come before the call that asked for it returns.
using OnAnswer = std::function<void(const wire::PmiAnswer&)>;

[[nodiscard]] wire::PmiAnswer failure(const std::string& why);

class NameService {
 public:
  void serve(const wire::PmiRequest& request, OnAnswer on_answer, Time now);

  // When a lookup's wait ends, and `tick` is due.
  [[nodiscard]] std::optional<Time> deadline() const;
  void tick(Time now);

 private:
  struct Entry {
    std::string value;
    bool until_read = false;
  };

  struct Waiter {
    wire::Lookup lookup;
    OnAnswer on_answer;
    std::optional<Time> deadline;
  };

  [[nodiscard]] wire::PmiAnswer publish(const wire::Publish& request);
  [[nodiscard]] wire::PmiAnswer look_up(const wire::Lookup& request);
  [[nodiscard]] bool remove(const std::string& key);

  std::map<std::string, Entry> entries_;
  size_t bytes_ = 0;
  std::list<Waiter> waiters_;
};

}  // namespace beo::pmi
