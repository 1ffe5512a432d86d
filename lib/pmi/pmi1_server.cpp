#include "lib/pmi/pmi1_server.h"

#include <fmt/core.h>
#include <algorithm>
#include <numeric>

#include "lib/base/error.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/pmi/limits.h"
#include "lib/wire/frame.h"

namespace beo::pmi {
namespace {

// MPICH 4.0 misreads a longer one. Without the key, a library compares host names instead.
constexpr size_t longest_mapping = 672;

// Each of a program's threads may wait in one.
constexpr size_t most_open_barriers = 4096;

// The ranks that "WORLD:tag", "NODE:tag" or "0,2,5:tag" names.
std::vector<uint32_t> members_of(std::string_view group, const World& world, uint32_t node) {
  const std::string_view list = group.substr(0, group.find(':'));
  if (list == "NODE") return world.ranks_on(node);
  std::vector<uint32_t> members;
  if (list == "WORLD") {
    members.resize(world.size());
    std::iota(members.begin(), members.end(), 0);
    return members;
  }
  for (const auto word : split(list, ',')) {
    const int64_t rank = parse_integer(word).value_or(-1);
    if (rank < 0 || rank >= world.size())
      throw Error("asked PMI for a barrier with ranks that its world does not have");
    members.push_back(rank);
  }
  return distinct(std::move(members));
}

// Counted fields are called "arg1", "arg2", or "info_key_0", "info_key_1".
std::vector<std::string> numbered(const Fields& fields, const char* count, const char* start,
                                  int first) {
  std::vector<std::string> values;
  const int64_t total = fields.find(count) ? fields.number(count, 0, INT32_MAX) : 0;
  while (std::ssize(values) < total)
    values.push_back(fields.text(fmt::format("{}{}", start, first + std::ssize(values))));
  return values;
}

wire::App app_of(const Fields& fields) {
  wire::App app;
  app.set_ranks(fields.number("nprocs", 1, INT32_MAX));
  app.add_argv(fields.text("execname"));
  for (std::string& word : numbered(fields, "argcnt", "arg", 1)) app.add_argv(std::move(word));
  const auto keys = numbered(fields, "info_num", "info_key_", 0);
  const auto values = numbered(fields, "info_num", "info_val_", 0);
  for (size_t i = 0; i < keys.size(); ++i) {
    if (keys[i] == "wdir") app.set_directory(values[i]);
    if (keys[i] == "path") app.set_search_path(values[i]);
    if (keys[i] == "host" || keys[i] == "hosts") app.add_hosts(values[i]);
  }
  return app;
}

// A message is one word on the wire.
std::string status_of(const wire::PmiAnswer& answer) {
  std::string message = printable(answer.failure());
  std::ranges::replace(message, ' ', '_');
  return message.empty() ? "rc=0 msg=success" : "rc=1 msg=" + message;
}

std::string bounded_text(const Fields& fields, const char* key, size_t longest) {
  std::string text = fields.text(key);
  if (text.size() <= longest) return text;
  throw Error(
      fmt::format("sent PMI a {} of {} bytes, where the limit is {}", key, text.size(), longest));
}

}  // namespace

void Pmi1Server::Space::store(const std::string& key, const std::string& value) {
  const auto [entry, is_new] = values.try_emplace(key);
  bytes += (is_new ? key.size() : 0) + value.size() - entry->second.size();
  entry->second = value;
}

void Pmi1Server::serve(const World& world, uint32_t rank_in_world, const Command& command) {
  const uint32_t rank = world.job_rank(rank_in_world);
  Client client{world, rank_in_world, spaces_of_ranks_[rank]};
  const std::string& name = command.name;
  if (name == "abort") return abort(client, command.fields);
  if (name == "init") return init(client, command.fields);
  if (!client.space)
    throw Error(fmt::format("sent the PMI request \"{:.40}\" before \"init\"", printable(name)));
  if (name == "barrier_in") return barrier(client, command.fields);
  if (name == "spawn" || name.ends_with("publish_name") || name == "lookup_name") {
    if (!waiting_for_answers_.insert(rank).second)
      throw Error("sent a PMI request before the last one was answered");
    return name == "spawn" ? spawn(client, command) : ask_name_service(client, command);
  }
  if (name == "finalize") host_.on_finalize(rank);
  host_.reply(rank, answer_at_once(client, command));
}

// Version 1.2 adds barriers of groups, with which MPICH 5 starts a session.
void Pmi1Server::init(Client& client, const Fields& fields) {
  if (fields.number("pmi_version", 0, INT32_MAX) != 1) {
    throw Error("speaks version " + fields.text("pmi_version") +
                " of PMI, and beoctl serves PMI-1 and PMIx; name its mpirun with --mpi");
  }
  const uint32_t programs = host_.on_init(client.job_rank());
  const std::string name =
      fmt::format("{}-{}", namespace_of(name_, client.world.number()), programs);
  const auto in_use = std::ranges::find_if(
      spaces_of_ranks_, [&](const auto& it) { return it.second && it.second->name == name; });
  if (in_use != spaces_of_ranks_.end()) {
    client.space = in_use->second;
  } else {
    client.space = std::make_shared<Space>(Space{name, programs});
    if (const std::string mapping = client.world.process_mapping();
        mapping.size() <= longest_mapping)
      client.space->store("PMI_process_mapping", mapping);
    for (const wire::KeyValue& pair : client.world.description().origin().preput())
      client.space->store(pair.key(), pair.value());
  }
  spaces_of_ranks_[client.job_rank()] = client.space;
  host_.reply(client.job_rank(), "cmd=response_to_init pmi_version=1 pmi_subversion=2 rc=0");
}

// A library's own error codes have bits above the lowest byte. MPICH says more from 4.1 on.
void Pmi1Server::abort(const Client& client, const Fields& fields) {
  const int64_t code =
      fields.find("exitcode") ? fields.number("exitcode", INT32_MIN, INT32_MAX) : 1;
  const bool by_program =
      fields.find("message").value_or("").find("called MPI_Abort") != std::string_view::npos ||
      std::abs(code) <= UINT8_MAX;
  host_.on_abort(client.job_rank(), static_cast<int>(code), !by_program);
}

std::string Pmi1Server::answer_at_once(const Client& client, const Command& command) {
  const std::string& name = command.name;
  if (name == "get") {
    const auto& values = client.space->values;
    const auto found = values.find(command.fields.text("key"));
    if (found == values.end()) return "cmd=get_result rc=-1 msg=key_not_found value=unknown";
    return "cmd=get_result rc=0 msg=success value=" + found->second;
  }
  if (name == "put") {
    put(*client.space, command.fields);
    return "cmd=put_result rc=0 msg=success";
  }
  if (name == "get_maxes") {
    return fmt::format("cmd=maxes kvsname_max={} keylen_max={} vallen_max={} rc=0",
                       longest_space_name, longest_key, longest_value);
  }
  if (name == "get_appnum")
    return fmt::format("cmd=appnum appnum={} rc=0", client.world.app_of(client.rank));
  if (name == "get_my_kvsname") return "cmd=my_kvsname kvsname=" + client.space->name + " rc=0";
  if (name == "get_universe_size")
    return fmt::format("cmd=universe_size size={} rc=0", client.world.universe_size());
  if (name == "finalize") return "cmd=finalize_ack rc=0";
  throw Error(fmt::format("sent the unknown PMI request \"{:.40}\"", printable(name)));
}

void Pmi1Server::put(Space& space, const Fields& fields) {
  wire::KeyValue pair;
  pair.set_key(bounded_text(fields, "key", longest_key));
  pair.set_value(bounded_text(fields, "value", longest_value));
  constexpr size_t packing = 16;
  space.unshared_bytes += pair.ByteSizeLong() + packing;
  if (space.unshared_bytes > largest_request) {
    throw Error("and its neighbours put more than " + format_size(largest_request) +
                " into PMI between two barriers");
  }
  if (space.bytes > largest_fence)
    throw Error("and its peers put more than " + format_size(largest_fence) + " into PMI");
  space.store(pair.key(), pair.value());
  *space.unshared.add_pairs() = std::move(pair);
}

void Pmi1Server::barrier(const Client& client, const Fields& fields) {
  const World& world = client.world;
  const uint32_t here = world.node_of(client.rank);
  const std::string group(fields.find("group").value_or(""));
  const std::vector<uint32_t> members = members_of(group.empty() ? "WORLD" : group, world, here);
  if (!std::ranges::binary_search(members, client.rank))
    throw Error("asked PMI for a barrier of a group that it is not in");
  Space& space = *client.space;
  if (!space.arrivals[group].insert(client.job_rank()).second)
    throw Error("entered a PMI barrier in which it was waiting already");
  size_t name_bytes = 0;
  for (const auto& [name, ranks] : space.arrivals) name_bytes += name.size();
  if (space.arrivals.size() > most_open_barriers || name_bytes > largest_request)
    throw Error("is waiting in too many PMI barriers at once");
  const auto is_here = [&](uint32_t rank) { return world.node_of(rank) == here; };
  if (std::ssize(space.arrivals[group]) < std::ranges::count_if(members, is_here)) return;

  std::vector<uint32_t> nodes;
  nodes.reserve(members.size());
  for (const uint32_t rank : members) nodes.push_back(world.node_of(rank));
  wire::PmiRequest request;
  wire::Fence& fence = *request.mutable_fence();
  fence.set_name(fmt::format("pmi1 {} {} {}", world.number(), space.programs, group));
  for (const uint32_t node : distinct(std::move(nodes))) fence.add_nodes(node);
  fence.set_data(space.unshared.SerializeAsString());
  if (members.size() == world.size()) {
    space.unshared.Clear();
    space.unshared_bytes = 0;
  }
  exchange_.ask(std::move(request), [this, space = client.space, group](const auto& answer) {
    for (const std::string& data : answer.data()) {
      const auto values = wire::parse<wire::KeyValues>(data).value_or(wire::KeyValues());
      for (const wire::KeyValue& pair : values.pairs()) space->store(pair.key(), pair.value());
    }
    // What a rank has put while another thread waited here is newer.
    for (const wire::KeyValue& pair : space->unshared.pairs())
      space->store(pair.key(), pair.value());
    const auto arrived = space->arrivals.extract(group);
    for (const uint32_t rank : arrived.mapped())
      host_.reply(rank, "cmd=barrier_out" + (group.empty() ? "" : " group=" + group));
  });
}

void Pmi1Server::spawn(const Client& client, const Command& command) {
  if (command.programs.empty()) throw Error("asked PMI for a spawn of no program");
  wire::PmiRequest request;
  wire::Spawn& spawn = *request.mutable_spawn();
  for (const Fields& program : command.programs) *spawn.add_apps() = app_of(program);
  const auto keys = numbered(command.programs[0], "preput_num", "preput_key_", 0);
  const auto values = numbered(command.programs[0], "preput_num", "preput_val_", 0);
  for (size_t i = 0; i < keys.size(); ++i) {
    wire::KeyValue& pair = *spawn.add_preput();
    pair.set_key(keys[i]);
    pair.set_value(values[i]);
  }
  spawn.mutable_parent()->set_world(client.world.number());
  spawn.mutable_parent()->set_rank(client.rank);
  exchange_.ask(std::move(request), [this, rank = client.job_rank()](const auto& answer) {
    waiting_for_answers_.erase(rank);
    host_.reply(rank, "cmd=spawn_result " + status_of(answer));
  });
}

void Pmi1Server::ask_name_service(const Client& client, const Command& command) {
  const std::string service = bounded_text(command.fields, "service", longest_value);
  const std::string verb = command.name.substr(0, command.name.find('_'));
  wire::PmiRequest request;
  if (verb == "publish") {
    wire::KeyValue& pair = *request.mutable_publish()->add_pairs();
    pair.set_key(service);
    pair.set_value(bounded_text(command.fields, "port", longest_value));
  } else if (verb == "lookup") {
    request.mutable_lookup()->add_keys(service);
  } else if (verb == "unpublish") {
    request.mutable_unpublish()->add_keys(service);
  } else {
    throw Error(fmt::format("sent the unknown PMI request \"{:.40}\"", printable(command.name)));
  }
  exchange_.ask(std::move(request), [this, verb, rank = client.job_rank()](const auto& answer) {
    waiting_for_answers_.erase(rank);
    const std::string port = answer.pairs().empty() ? "" : "port=" + answer.pairs(0).value() + " ";
    host_.reply(rank, fmt::format("cmd={}_result {}info=ok {}", verb, port, status_of(answer)));
  });
}

}  // namespace beo::pmi
