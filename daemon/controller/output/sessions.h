#pragma once

#include <map>
#include <vector>

#include "daemon/controller/output/log_store.h"
#include "daemon/controller/output/session.h"

namespace beo::controller {

// The sessions that are open: one for each active job, and for each finished one that is watched.
class Sessions {
 public:
  Sessions(LogStore& log_store, Session::SendToStep send)
      : log_store_(log_store), send_(std::move(send)) {}

  void open_active(const wire::Job& job, const wire::JobSpec& spec, Time now);
  Session& open(const wire::Job& job);
  [[nodiscard]] Session* find(uint64_t job);

  void update(const wire::Job& job);
  void node_linked(const std::string& node);
  void on_news(const std::string& node, wire::FromStep& news);
  void leave(Client& client);
  void tick(Time now);

  // Active jobs that were to end with their client, which has gone.
  [[nodiscard]] std::vector<uint64_t> forsaken(Time now) const;

 private:
  struct Entry {
    Session session;
    uint64_t stored_bytes = 0;
    std::optional<Time> needs_owner_from;
  };

  void store_if_ended(uint64_t job);

  LogStore& log_store_;
  Session::SendToStep send_;
  std::map<uint64_t, Entry> open_;
};

}  // namespace beo::controller
