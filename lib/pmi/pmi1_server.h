// The process manager's side of PMI-1, for one node's ranks: the protocol of MPICH and of the
// libraries made from it. Ranks put their addresses into a key-value space, meet at a barrier, and
// get each other's. Only the barrier, spawns and published names leave the node.
//
// It does no I/O. Ranks are named by their number in the job.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "lib/pmi/exchange.h"
#include "lib/pmi/pmi1_reader.h"
#include "lib/pmi/world.h"

namespace beo::pmi {

class Pmi1Server {
 public:
  class Host {
   public:
    virtual ~Host() = default;
    virtual void reply(uint32_t rank, const std::string& line) = 0;
    // Returns how many MPI programs the rank has started, with this one. It may throw.
    virtual uint32_t on_init(uint32_t rank) = 0;
    virtual void on_finalize(uint32_t rank) = 0;
    virtual void on_abort(uint32_t rank, int code, bool by_library) = 0;
  };

  // `name` is unique to the job's attempt.
  Pmi1Server(std::string name, Exchange& exchange, Host& host)
      : name_(std::move(name)), exchange_(exchange), host_(host) {}

  // Throws if the rank breaks the protocol, with words that complete "rank 3 on node2 ...".
  // `world` must outlive the server.
  void serve(const World& world, uint32_t rank_in_world, const Command& command);

  // The rank has ended.
  void forget(uint32_t rank) { spaces_of_ranks_.erase(rank); }

 private:
  // Each MPI program of a world has its own.
  struct Space {
    std::string name;
    uint32_t programs = 0;
    std::map<std::string, std::string> values;
    size_t bytes = 0;
    wire::KeyValues unshared;  // put here since the last barrier of the whole world
    size_t unshared_bytes = 0;
    std::map<std::string, std::set<uint32_t>> arrivals;  // at barriers, by group

    void store(const std::string& key, const std::string& value);
  };

  struct Client {
    const World& world;
    uint32_t rank;  // in that world
    std::shared_ptr<Space> space;

    [[nodiscard]] uint32_t job_rank() const { return world.job_rank(rank); }
  };

  void init(Client& client, const Fields& fields);
  void abort(const Client& client, const Fields& fields);
  [[nodiscard]] static std::string answer_at_once(const Client& client, const Command& command);
  static void put(Space& space, const Fields& fields);
  void barrier(const Client& client, const Fields& fields);
  void spawn(const Client& client, const Command& command);
  void ask_name_service(const Client& client, const Command& command);

  std::string name_;
  Exchange& exchange_;
  Host& host_;
  std::map<uint32_t, std::shared_ptr<Space>> spaces_of_ranks_;
  std::set<uint32_t> waiting_for_answers_;  // ranks, other than at a barrier
};

}  // namespace beo::pmi
