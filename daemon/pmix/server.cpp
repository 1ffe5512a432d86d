#include "daemon/pmix/server.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <future>
#include <memory>
#include <set>

#include "daemon/pmix/infos.h"
#include "lib/base/error.h"
#include "lib/base/os/files.h"
#include "lib/base/text.h"
#include "lib/pmi/limits.h"
#include "lib/wire/frame.h"

namespace beo::pmix {
namespace {

// Open MPI 4 may have a copy built in, and some builds rename its functions.
constexpr const char* built_in = "mca_pmix_pmix3x.so";
constexpr const char* built_in_prefix = "OPAL_MCA_PMIX3X_";

// A container's paths may not exist here. Then the system's serves.
void* open_library(pid_t client) {
  const std::string maps = try_read_file(fmt::format("/proc/{}/maps", client)).value_or("");
  std::string path = "libpmix.so.2";
  for (const auto line : split(maps, '\n')) {
    const std::string mapped(line.substr(std::min(line.find('/'), line.size())));
    const std::string name = name_of(mapped);
    if ((name.starts_with("libpmix.so.") || name == built_in) && file_exists(mapped)) path = mapped;
  }
  void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
  if (library == nullptr) throw Error(dlerror(), "", exit_code::not_found);
  return library;
}

template <typename Function>
void find_symbol(void* library, const char* name, Function*& function) {
  void* const renamed = dlsym(library, (std::string(built_in_prefix) + name).c_str());
  function = reinterpret_cast<Function*>(renamed != nullptr ? renamed : dlsym(library, name));
  if (function == nullptr) throw Error(dlerror(), "", exit_code::not_found);
}

// For a call that ends either at once or by its callback.
template <typename Call>
pmix_status_t wait_for(Call call) {
  std::promise<pmix_status_t> result;
  const pmix_op_cbfunc_t done = [](pmix_status_t status, void* promise) {
    static_cast<std::promise<pmix_status_t>*>(promise)->set_value(status);
  };
  const pmix_status_t status = call(done, &result);
  if (status == PMIX_OPERATION_SUCCEEDED) return PMIX_SUCCESS;
  return status == PMIX_SUCCESS ? result.get_future().get() : status;
}

}  // namespace

Library::Library(pid_t client) {
  void* const library = open_library(client);
  find_symbol(library, "PMIx_server_init", server_init);
  find_symbol(library, "PMIx_server_register_nspace", register_nspace);
  find_symbol(library, "PMIx_server_register_client", register_client);
  find_symbol(library, "PMIx_server_dmodex_request", dmodex_request);
  find_symbol(library, "PMIx_Error_string", error_string);
}

void Server::check(pmix_status_t status, const char* call) const {
  if (status != PMIX_SUCCESS)
    throw Error(fmt::format("{}: {}", call, library_.error_string(status)));
}

void Server::start(pmix_server_module_t& upcalls) {
  Infos info;
  info.add_text(PMIX_SERVER_NSPACE, setup_.namespace_start());
  info.add_rank(PMIX_SERVER_RANK, 0);
  info.add_text(PMIX_HOSTNAME, setup_.nodes(static_cast<int>(setup_.node())));
  info.add_uint32(PMIX_NODEID, setup_.node());
  info.add_text(PMIX_SERVER_TMPDIR, setup_.folder());
  info.add_text(PMIX_SYSTEM_TMPDIR, setup_.folder());
  check(library_.server_init(&upcalls, info.data(), info.size()), "PMIx_server_init");
}

void Server::obey(const wire::ToPmix& order) {
  if (order.has_world()) add_world(order.world());
  if (order.has_fetch()) fetch(order.fetch());
  if (order.has_answer()) take_answer(order.answer());
}

void Server::add_world(const wire::World& description) {
  const std::string name = pmi::namespace_of(setup_.namespace_start(), description.number());
  std::unique_lock lock(mutex_);
  const pmi::World& world = worlds_.try_emplace(name, description).first->second;
  lock.unlock();
  const std::vector<uint32_t> here = world.ranks_on(setup_.node());
  if (!here.empty()) make_folders(folder_of(world, setup_));
  Infos info = job_info(world, setup_);
  const pmix_proc_t all = make_process(name, PMIX_RANK_WILDCARD);
  check(wait_for([&](auto done, void* context) {
          return library_.register_nspace(all.nspace, static_cast<int>(here.size()), info.data(),
                                          info.size(), done, context);
        }),
        "PMIx_server_register_nspace");
  for (const uint32_t rank : here) {
    const pmix_proc_t client = make_process(name, rank);
    check(wait_for([&](auto done, void* context) {
            return library_.register_client(&client, geteuid(), getegid(), nullptr, done, context);
          }),
          "PMIx_server_register_client");
  }
  wire::FromPmix news;
  news.set_registered(description.number());
  tell(news);
  lock.lock();
  const auto retries = std::exchange(retries_, {});
  lock.unlock();
  for (const auto& retry : retries) retry();
}

bool Server::waits_for_a_world(std::span<const pmix_proc_t> processes,
                               std::function<void()> retry) {
  const std::scoped_lock lock(mutex_);
  const bool waits = std::ranges::any_of(processes, [&](const pmix_proc_t& process) {
    const std::string_view name = process.nspace;
    return name.starts_with(setup_.namespace_start() + "-") && !worlds_.contains(name);
  });
  if (waits) retries_.push_back(std::move(retry));
  return waits;
}

void Server::fetch(const wire::PmiRequest& request) {
  using Context = std::pair<Server*, uint64_t>;
  const pmix_dmodex_response_fn_t done = [](pmix_status_t status, char* data, size_t size,
                                            void* context) {
    const std::unique_ptr<Context> asked(static_cast<Context*>(context));
    wire::FromPmix news;
    wire::PmiAnswer& answer = *news.mutable_fetched();
    answer.set_id(asked->second);
    if (status == PMIX_SUCCESS && size <= pmi::largest_request) {
      answer.add_data(std::string(std::string_view(data, size)));
    } else {
      answer.set_failure("that process has nothing to give");
    }
    asked->first->tell(news);
  };
  const wire::Process& wanted = request.fetch().process();
  const pmix_proc_t process =
      make_process(pmi::namespace_of(setup_.namespace_start(), wanted.world()), wanted.rank());
  auto* const context = new Context(this, request.id());
  if (const pmix_status_t status = library_.dmodex_request(&process, done, context);
      status != PMIX_SUCCESS)
    done(status, nullptr, 0, context);
}

void Server::take_answer(const wire::PmiAnswer& part) {
  std::unique_lock lock(mutex_);
  const auto found = open_requests_.find(part.id());
  if (found == open_requests_.end()) return;
  found->second.received.MergeFrom(part);
  if (part.has_more()) return;
  const auto open = open_requests_.extract(found);
  lock.unlock();
  open.mapped().on_answer(open.mapped().received);
}

// The step never stops reading, so this cannot block for long.
void Server::tell(const wire::FromPmix& news) {
  if (news.ByteSizeLong() > wire::max_frame_bytes) {
    fputs("a rank sent more through PMIx at once than one message holds\n", stderr);
    _exit(exit_code::failure);
  }
  std::string frame;
  wire::append_frame(frame, news);
  const std::scoped_lock lock(mutex_);
  std::ignore = write_all(step_, frame);
}

void Server::ask(wire::PmiRequest request, OnAnswer on_answer) {
  std::unique_lock lock(mutex_);
  request.set_id(++last_id_);
  open_requests_[last_id_] = {std::move(on_answer)};
  lock.unlock();
  wire::FromPmix news;
  *news.mutable_request() = std::move(request);
  tell(news);
}

const pmi::World* Server::world_of(const pmix_proc_t& process) {
  const std::scoped_lock lock(mutex_);
  const auto found = worlds_.find(std::string_view(process.nspace));
  return found == worlds_.end() ? nullptr : &found->second;
}

std::optional<wire::Process> Server::find(const pmix_proc_t& process) {
  const pmi::World* const world = world_of(process);
  if (world == nullptr || process.rank >= world->size()) return std::nullopt;
  wire::Process found;
  found.set_world(world->number());
  found.set_rank(process.rank);
  return found;
}

std::optional<wire::PmiRequest> Server::fence_of(std::string_view purpose,
                                                 std::span<const pmix_proc_t> processes) {
  std::set<uint32_t> members;  // by their rank in the job, however each node has listed them
  std::set<uint32_t> nodes;
  for (const pmix_proc_t& process : processes) {
    const pmi::World* const world = world_of(process);
    const bool is_all = process.rank == PMIX_RANK_WILDCARD;
    if (world == nullptr || (!is_all && process.rank >= world->size())) return std::nullopt;
    const uint32_t end = is_all ? world->size() : process.rank + 1;
    for (uint32_t rank = is_all ? 0 : process.rank; rank < end; ++rank) {
      members.insert(world->job_rank(rank));
      nodes.insert(world->node_of(rank));
    }
  }
  if (members.empty()) return std::nullopt;
  std::string name = fmt::format("pmix {} {}", setup_.generation(), purpose);
  for (const uint32_t rank : members) {
    if (!members.contains(rank - 1)) name += fmt::format(" {}", rank);
    if (!members.contains(rank + 1)) name += fmt::format("-{}", rank);
  }
  wire::PmiRequest request;
  request.mutable_fence()->set_name(name);
  request.mutable_fence()->mutable_nodes()->Add(nodes.begin(), nodes.end());
  return request;
}

}  // namespace beo::pmix
