#include "daemon/pmix/upcalls.h"

#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <memory>
#include <thread>

#include "daemon/pmix/infos.h"
#include "lib/base/text.h"
#include "lib/pmi/name_service.h"
#include "lib/wire/frame.h"

namespace beo::pmix {
namespace {

Server* host = nullptr;

// The library uses what it is given until it calls this.
template <typename Owned>
void release(void* owned) {
  delete static_cast<Owned*>(owned);
}

std::vector<std::string> words_of(char** list) {
  std::vector<std::string> words;
  for (; list != nullptr && *list != nullptr; ++list) words.emplace_back(*list);
  return words;
}

Server::OnAnswer pass_data_to(pmix_modex_cbfunc_t done, void* context) {
  return [=](const wire::PmiAnswer& answer) {
    auto* const data = new std::string(join({answer.data().begin(), answer.data().end()}, ""));
    done(answer.failure().empty() ? PMIX_SUCCESS : PMIX_ERR_NOT_FOUND, data->data(), data->size(),
         context, release<std::string>, data);
  };
}

Server::OnAnswer pass_status_to(pmix_op_cbfunc_t done, void* context, pmix_status_t if_failed) {
  return [=](const wire::PmiAnswer& answer) {
    if (done != nullptr) done(answer.failure().empty() ? PMIX_SUCCESS : if_failed, context);
  };
}

pmix_status_t on_finalized(const pmix_proc_t* process, void* /*object*/, pmix_op_cbfunc_t /*done*/,
                           void* /*context*/) {
  wire::FromPmix news;
  if (const auto found = host->find(*process)) {
    *news.mutable_finalized() = *found;
    host->tell(news);
  }
  return PMIX_OPERATION_SUCCEEDED;
}

// The caller gets no answer: it waits until the step has ended it.
pmix_status_t on_abort(const pmix_proc_t* process, void* /*object*/, int status,
                       const char* message, pmix_proc_t* /*victims*/, size_t /*count*/,
                       pmix_op_cbfunc_t /*done*/, void* /*context*/) {
  const auto found = host->find(*process);
  if (!found) return PMIX_ERR_BAD_PARAM;
  wire::FromPmix news;
  *news.mutable_abort()->mutable_process() = *found;
  news.mutable_abort()->set_code(status);
  if (message != nullptr) news.mutable_abort()->set_message(message);
  host->tell(news);
  return PMIX_SUCCESS;
}

pmix_status_t on_fence(const pmix_proc_t* processes, size_t count, const pmix_info_t* /*infos*/,
                       size_t /*info_count*/, char* data, size_t size, pmix_modex_cbfunc_t done,
                       void* context) {
  auto request = host->fence_of("fence", {processes, count});
  if (!request) return PMIX_ERR_BAD_PARAM;
  request->mutable_fence()->set_data(std::string(std::string_view(data, size)));
  host->ask(std::move(*request), pass_data_to(done, context));
  return PMIX_SUCCESS;
}

// Every server learns of every world, so to connect or disconnect is only to meet.
void meet(const std::vector<pmix_proc_t>& processes, const Server::OnAnswer& on_answer) {
  if (host->waits_for_a_world(processes, [=] { meet(processes, on_answer); })) return;
  auto request = host->fence_of("connect", processes);
  request ? host->ask(std::move(*request), on_answer)
          : on_answer(pmi::failure("there is no such process"));
}

pmix_status_t on_connect(const pmix_proc_t* processes, size_t count, const pmix_info_t* /*infos*/,
                         size_t /*info_count*/, pmix_op_cbfunc_t done, void* context) {
  meet({processes, processes + count}, pass_status_to(done, context, PMIX_ERROR));
  return PMIX_SUCCESS;
}

void fetch_from(const pmix_proc_t& process, const Server::OnAnswer& on_answer) {
  if (host->waits_for_a_world({&process, 1}, [=] { fetch_from(process, on_answer); })) return;
  const auto found = host->find(process);
  if (!found) return on_answer(pmi::failure("there is no such process"));
  wire::PmiRequest request;
  request.set_target(host->world_of(process)->node_of(process.rank));
  *request.mutable_fetch()->mutable_process() = *found;
  request.mutable_fetch()->set_generation(host->setup().generation());
  host->ask(std::move(request), on_answer);
}

pmix_status_t on_direct_modex(const pmix_proc_t* process, const pmix_info_t* /*infos*/,
                              size_t /*count*/, pmix_modex_cbfunc_t done, void* context) {
  fetch_from(*process, pass_data_to(done, context));
  return PMIX_SUCCESS;
}

// A published value is kept as one letter for its type, and its bytes.
constexpr char text_mark = 't';
constexpr char bytes_mark = 'b';

pmix_status_t on_publish(const pmix_proc_t* /*process*/, const pmix_info_t* infos, size_t count,
                         pmix_op_cbfunc_t done, void* context) {
  wire::PmiRequest request;
  wire::Publish& publish = *request.mutable_publish();
  for (const pmix_info_t& info : InfoSpan(infos, count)) {
    if (std::string_view(info.key).starts_with("pmix.")) continue;  // a directive
    const auto bytes = bytes_of(&info.value);
    if (!bytes) return PMIX_ERR_NOT_SUPPORTED;
    wire::KeyValue& pair = *publish.add_pairs();
    pair.set_key(info.key);
    pair.set_value((info.value.type == PMIX_STRING ? text_mark : bytes_mark) + *bytes);
  }
  publish.set_until_read(number_of(find({infos, count}, PMIX_PERSISTENCE)) ==
                         PMIX_PERSIST_FIRST_READ);
  host->ask(std::move(request), pass_status_to(done, context, PMIX_ERR_DUPLICATE_KEY));
  return PMIX_SUCCESS;
}

pmix_status_t on_lookup(const pmix_proc_t* process, char** keys, const pmix_info_t* infos,
                        size_t count, pmix_lookup_cbfunc_t done, void* context) {
  wire::PmiRequest request;
  wire::Lookup& lookup = *request.mutable_lookup();
  for (std::string& key : words_of(keys)) lookup.add_keys(std::move(key));
  lookup.set_wait(find({infos, count}, PMIX_WAIT) != nullptr);
  lookup.set_timeout_ms(std::max<int64_t>(0, number_of(find({infos, count}, PMIX_TIMEOUT))) * 1000);
  host->ask(std::move(request), [=, asker = *process](const wire::PmiAnswer& answer) {
    Infos values;
    for (const wire::KeyValue& pair : answer.pairs()) {
      const std::string bytes = pair.value().substr(pair.value().empty() ? 0 : 1);
      pair.value().starts_with(text_mark) ? values.add_text(pair.key().c_str(), bytes)
                                          : values.add_bytes(pair.key().c_str(), bytes);
    }
    std::vector<pmix_pdata_t> found;
    for (const pmix_info_t& info : InfoSpan(values.data(), values.size())) {
      found.push_back({.proc = asker, .value = info.value});
      std::ranges::copy(info.key, found.back().key);
    }
    done(found.empty() ? PMIX_ERR_NOT_FOUND : PMIX_SUCCESS, found.data(), found.size(), context);
  });
  return PMIX_SUCCESS;
}

pmix_status_t on_unpublish(const pmix_proc_t* /*process*/, char** keys,
                           const pmix_info_t* /*infos*/, size_t /*count*/, pmix_op_cbfunc_t done,
                           void* context) {
  wire::PmiRequest request;
  wire::Unpublish& unpublish = *request.mutable_unpublish();
  for (std::string& key : words_of(keys)) unpublish.add_keys(std::move(key));
  host->ask(std::move(request), pass_status_to(done, context, PMIX_ERR_NOT_FOUND));
  return PMIX_SUCCESS;
}

wire::App app_of(const pmix_app_t& given, InfoSpan job_infos) {
  wire::App app;
  app.set_ranks(std::max(0, given.maxprocs));
  std::vector<std::string> argv = words_of(given.argv);
  if (given.cmd != nullptr) {
    argv.resize(std::max<size_t>(1, argv.size()));
    argv[0] = given.cmd;
  }
  app.mutable_argv()->Assign(argv.begin(), argv.end());
  // Open MPI passes on all its settings, among them those that fit only the parent's node.
  for (std::string& entry : words_of(given.env)) {
    if (!entry.starts_with("OMPI_MCA_") && !entry.starts_with("PMIX_"))
      app.add_environment(std::move(entry));
  }
  if (given.cwd != nullptr) app.set_directory(given.cwd);
  for (const InfoSpan infos : {job_infos, InfoSpan(given.info, given.ninfo)}) {
    if (const auto directory = bytes_of(find(infos, PMIX_WDIR))) app.set_directory(*directory);
    if (const auto hosts = bytes_of(find(infos, PMIX_HOST))) {
      app.clear_hosts();
      app.add_hosts(*hosts);
    }
  }
  return app;
}

pmix_status_t on_spawn(const pmix_proc_t* process, const pmix_info_t* infos, size_t count,
                       const pmix_app_t* apps, size_t app_count, pmix_spawn_cbfunc_t done,
                       void* context) {
  const auto parent = host->find(*process);
  if (!parent) return PMIX_ERR_BAD_PARAM;
  wire::PmiRequest request;
  wire::Spawn& spawn = *request.mutable_spawn();
  *spawn.mutable_parent() = *parent;
  spawn.set_generation(host->setup().generation());
  for (const pmix_app_t& app : std::span(apps, app_count))
    *spawn.add_apps() = app_of(app, {infos, count});
  host->ask(std::move(request), [=](const wire::PmiAnswer& answer) {
    pmix_proc_t children =
        make_process(pmi::namespace_of(host->setup().namespace_start(), answer.world()), 0);
    const bool has_failed = !answer.failure().empty();
    done(has_failed ? PMIX_ERR_JOB_FAILED_TO_LAUNCH : PMIX_SUCCESS,
         has_failed ? nullptr : children.nspace, context);
  });
  return PMIX_SUCCESS;
}

// MPI sessions make each communicator from a group. It needs a number that no other group of the
// job has: each node proposes one of its own, and the first node's is taken.
pmix_status_t on_group(pmix_group_operation_t operation, char* name, const pmix_proc_t* processes,
                       size_t count, const pmix_info_t* infos, size_t info_count,
                       pmix_info_cbfunc_t done, void* context) {
  static uint32_t proposals = 0;
  const bool is_new = operation == PMIX_GROUP_CONSTRUCT;
  // PMIx 5 would ask a second time, and then free its record twice.
  if (!is_new && find({infos, info_count}, PMIX_GROUP_LOCAL_ONLY) != nullptr)
    return PMIX_OPERATION_SUCCEEDED;
  auto request = host->fence_of(fmt::format("group {} {}", is_new, name), {processes, count});
  if (!request) return PMIX_ERR_BAD_PARAM;
  wire::KeyValue part;
  part.set_key(std::to_string((uint64_t{host->setup().node()} << 32) + ++proposals));
  part.set_value(bytes_of(find({infos, info_count}, PMIX_GROUP_ENDPT_DATA)).value_or(""));
  request->mutable_fence()->set_data(part.SerializeAsString());
  const std::vector<pmix_proc_t> members(processes, processes + count);
  host->ask(std::move(*request), [=](const wire::PmiAnswer& answer) {
    auto results = std::make_unique<Infos>();
    std::string endpoints;
    for (const std::string& data : answer.data()) {
      const auto given = wire::parse<wire::KeyValue>(data).value_or(wire::KeyValue());
      if (is_new && results->size() == 0)
        results->add_size(PMIX_GROUP_CONTEXT_ID, parse_integer(given.key()).value_or(0));
      endpoints += given.value();
    }
    if (is_new) results->add_processes(PMIX_GROUP_MEMBERSHIP, members);
    if (!endpoints.empty()) results->add_bytes(PMIX_GROUP_ENDPT_DATA, endpoints);
    Infos* const owned = results.release();
    done(PMIX_SUCCESS, owned->data(), owned->size(), context, release<Infos>, owned);
  });
  return PMIX_SUCCESS;
}

// Open MPI 5 prints its error messages this way.
void on_log(const pmix_proc_t* process, const pmix_info_t* data, size_t count,
            const pmix_info_t* /*directives*/, size_t /*directive_count*/, pmix_op_cbfunc_t done,
            void* context) {
  const auto found = host->find(*process);
  for (const char* stream : {PMIX_LOG_STDERR, PMIX_LOG_STDOUT}) {
    const auto text = bytes_of(find({data, count}, stream));
    if (!found || !text) continue;
    wire::FromPmix news;
    *news.mutable_log()->mutable_process() = *found;
    news.mutable_log()->set_text(*text);
    host->tell(news);
  }
  // The library holds a lock until this returns, which `done` takes.
  if (done != nullptr) std::thread(done, PMIX_SUCCESS, context).detach();
}

// Clients register files to be removed with this call. The library does that by itself, but only
// if the host has this function.
pmix_status_t on_job_control(const pmix_proc_t* /*process*/, const pmix_proc_t* /*targets*/,
                             size_t /*count*/, const pmix_info_t* /*infos*/, size_t /*info_count*/,
                             pmix_info_cbfunc_t /*done*/, void* /*context*/) {
  return PMIX_ERR_NOT_SUPPORTED;
}

}  // namespace

pmix_server_module_t& upcalls_to(Server& server) {
  // A newer library reads a longer table than our header knows, and must find nulls there.
  static struct {
    pmix_server_module_t known;
    std::array<void*, 64> newer;
  } table{};
  host = &server;
  pmix_server_module_t& module = table.known;
  module.client_finalized = on_finalized;
  module.abort = on_abort;
  module.fence_nb = on_fence;
  module.direct_modex = on_direct_modex;
  module.publish = on_publish;
  module.lookup = on_lookup;
  module.unpublish = on_unpublish;
  module.spawn = on_spawn;
  module.connect = module.disconnect = on_connect;
  module.group = on_group;
  module.log = on_log;
  module.job_control = on_job_control;
  return module;
}

}  // namespace beo::pmix
