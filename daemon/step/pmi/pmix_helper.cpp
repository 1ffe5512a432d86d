#include "daemon/step/pmi/pmix_helper.h"

#include <sys/wait.h>
#include <algorithm>

#include "lib/base/os/process.h"
#include "lib/mpi/rank_environment.h"

namespace beo::step {
namespace {

constexpr const char* no_socket = "cannot create a socket on {host}";

// Of the job's own, only what leads to its libpmix and tunes that.
std::vector<std::string> helper_environment(const Context& context) {
  Environment environment(context.spec.job().command().environment());
  environment.remove_names_if([](const std::string& name) {
    return name != "LD_LIBRARY_PATH" && !name.starts_with("PMIX_") && !name.starts_with("HWLOC_");
  });
  environment.set(step_variable, context.folder);
  environment.set("HOME", context.listable_folder);
  environment.set("PMIX_MCA_gds", "hash");
  environment.set("PMIX_MCA_psec", "native");
  spare_hwloc_plugins(environment);
  return environment.entries();
}

}  // namespace

PmixHelper::PmixHelper(const Context& context, const wire::PmixSetup& setup, pid_t client,
                       OnNews on_news)
    : PmixHelper(context, client, std::move(on_news), socket_pair(no_socket),
                 socket_pair(no_socket, SOCK_SEQPACKET)) {
  wire::ToPmix message;
  *message.mutable_setup() = setup;
  send(message);
}

PmixHelper::PmixHelper(const Context& context, pid_t client, OnNews on_news, SocketPair messages,
                       SocketPair connections)
    : on_news_(std::move(on_news)),
      process_(Child{.argv = {context.programs + "/beo-pmix", std::to_string(client)},
                     .environment = helper_environment(context),
                     .stdio = {messages.theirs.get(), -1, -1},
                     .pmi = connections.theirs.get()}),
      messages_(std::move(messages.ours)),
      connections_(std::move(connections.ours)) {
  set_nonblocking(connections_.get());
}

void PmixHelper::send(const wire::ToPmix& message) {
  messages_.send(message);
  messages_.flush();
}

void PmixHelper::add_world(const pmi::World& world) {
  if (!told_worlds_.insert(world.number()).second) return;
  wire::ToPmix message;
  *message.mutable_world() = world.description();
  send(message);
}

void PmixHelper::add_client(uint32_t world, Fd connection) {
  waiting_clients_.emplace_back(world, std::move(connection));
}

void PmixHelper::fetch(wire::PmiRequest request, pmi::OnAnswer on_answer) {
  fetches_[++last_fetch_] = std::move(on_answer);
  request.set_id(last_fetch_);
  wire::ToPmix message;
  *message.mutable_fetch() = std::move(request);
  send(message);
}

void PmixHelper::answer(const wire::PmiAnswer& answer) {
  // A fence's answer may be larger than a frame.
  wire::ToPmix message;
  wire::PmiAnswer& part = *message.mutable_answer() = answer;
  part.clear_data();
  part.set_has_more(true);
  for (const std::string& data : answer.data()) {
    part.add_data(data);
    messages_.send(message);
    part.clear_data();
  }
  part.set_has_more(false);
  send(message);
}

void PmixHelper::arm(Poller& poller) {
  process_.arm(poller);
  if (is_stopped_) return;
  poller.on(messages_.fd(), messages_.wanted_events(), [this] { transfer(); });
  const auto may_connect = [&](const auto& it) { return registered_worlds_.contains(it.first); };
  if (std::ranges::any_of(waiting_clients_, may_connect))
    poller.on(connections_.get(), POLLOUT, [this] { pass_clients_on(); });
}

void PmixHelper::pass_clients_on() {
  waiting_clients_.remove_if([&](const auto& it) {
    return registered_worlds_.contains(it.first) &&
           send_packet(connections_.get(), "client", {it.second.get()});
  });
}

void PmixHelper::transfer() {
  messages_.transfer();
  while (const auto frame = messages_.next()) {
    const wire::FromPmix news = wire::parse<wire::FromPmix>(*frame).value_or(wire::FromPmix());
    if (news.has_registered()) {
      registered_worlds_.insert(news.registered());
    } else if (!news.has_fetched()) {
      on_news_(news);
    } else if (const auto fetch = fetches_.extract(news.fetched().id())) {
      fetch.mapped()(news.fetched());
    }
  }
}

void PmixHelper::drain() {
  for (pollfd news{messages_.fd(), POLLIN, 0}; messages_.is_open() && poll(&news, 1, 0) > 0;)
    transfer();
}

void PmixHelper::stop() {
  is_stopped_ = true;
  process_.kill();
  for (const auto& [id, on_answer] : std::exchange(fetches_, {}))
    on_answer(pmi::failure("that program has ended"));
}

bool PmixHelper::reaped(pid_t pid, int status) {
  if (!process_.reaped(pid)) return false;
  if (std::exchange(is_stopped_, true)) return true;
  if (WIFEXITED(status) && WEXITSTATUS(status) == exit_code::not_found) {
    throw Error("the program's MPI needs a PMIx server, and {host} has no libpmix for one" +
                    process_.first_lines(),
                "beoctl exec --sudo -w {hosts} apt-get -y install libpmix2", exit_code::refused);
  }
  throw Error("the job's PMIx server " + describe_status(status) + " on {host}" +
              process_.first_lines());
}

}  // namespace beo::step
