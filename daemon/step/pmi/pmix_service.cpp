#include "daemon/step/pmi/pmix_service.h"

#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "daemon/step/process/descendants.h"
#include "lib/base/error.h"
#include "lib/base/os/files.h"
#include "lib/base/text.h"

namespace beo::step {
namespace {

// How /proc/PID/fd names the other end of a connection, if that is a socket of this user's.
std::optional<std::string> own_socket_at(const sockaddr_in& peer, uint16_t port) {
  const std::string ends = fmt::format(" {:08X}:{:04X} {:08X}:{:04X} 01 ", peer.sin_addr.s_addr,
                                       ntohs(peer.sin_port), htonl(INADDR_LOOPBACK), port);
  // The kernel may skip a line while other connections come and go.
  for (int tries = 0; tries < 3; ++tries) {
    const std::string table = try_read_file("/proc/net/tcp").value_or("");
    const size_t at = table.find(ends);
    if (at == std::string::npos) continue;
    const std::string line = first_line(std::string_view(table).substr(at));
    const auto columns = split_words(line);
    constexpr size_t uid = 6;
    constexpr size_t inode = 8;
    if (columns.size() <= inode || parse_integer(columns[uid]) != geteuid()) break;
    return fmt::format("socket:[{}]", columns[inode]);
  }
  return std::nullopt;
}

// A process with file capabilities hides its descriptors, and is believed if no other has it.
pid_t holder_of(const std::string& socket, pid_t rank) {
  pid_t hidden = 0;
  for (const pid_t pid : with_descendants(children_of_session(rank, 0))) {
    std::error_code failure;
    for (std::filesystem::directory_iterator entry(fmt::format("/proc/{}/fd", pid), failure), end;
         entry != end; entry.increment(failure)) {
      std::error_code closed;
      if (std::filesystem::read_symlink(*entry, closed) == socket) return pid;
    }
    if (failure == std::errc::permission_denied) hidden = pid;
  }
  return hidden;
}

uint32_t first_generation_of(const pmi::World& world) {
  return std::max(1U, world.description().origin().generation());
}

std::string folder_of_generation(const wire::PmixSetup& setup, uint32_t generation) {
  return setup.folder() + "/pmix-" + std::to_string(generation);
}

}  // namespace

PmixPort::PmixPort() : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(socket_.get(), generic, size) != 0 || getsockname(socket_.get(), generic, &size) != 0)
    throw_errno("cannot reserve a loopback port for PMIx on {host}");
  number_ = ntohs(address.sin_port);
}

void PmixPort::listen() {
  if (!std::exchange(listens_, true) && ::listen(socket_.get(), SOMAXCONN) != 0)
    throw_errno("cannot listen for PMIx on {host}");
}

std::optional<PmixPort::Client> PmixPort::accept(pid_t rank) const {
  sockaddr_in peer{};
  socklen_t size = sizeof peer;
  Fd connection(accept4(socket_.get(), reinterpret_cast<sockaddr*>(&peer), &size, SOCK_CLOEXEC));
  const auto socket = connection ? own_socket_at(peer, number_) : std::nullopt;
  const pid_t pid = socket ? holder_of(*socket, rank) : 0;
  if (pid == 0) return std::nullopt;
  // libpmix writes a header and then its body, which would otherwise wait 40 ms.
  const int on = 1;
  setsockopt(connection.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return Client{std::move(connection), pid};
}

PmixService::PmixService(Context& context, wire::PmixSetup setup, Members& members,
                         pmi::Exchange& exchange)
    : context_(context),
      setup_(std::move(setup)),
      members_(members),
      exchange_(exchange),
      listens_(context.spec.job().may_use_pmix()) {}

uint16_t PmixService::open(uint32_t rank) {
  PmixPort& port = ports_[rank];
  if (listens_) port.listen();
  return port.number();
}

void PmixService::close(uint32_t rank) {
  drain();
  ports_.erase(rank);
  generations_.erase(rank);
}

void PmixService::listen() {
  if (std::exchange(listens_, true)) return;
  for (auto& [rank, port] : ports_) port.listen();
}

void PmixService::add_world(const pmi::World& world) {
  const auto helper = helpers_.find(first_generation_of(world));
  if (helper != helpers_.end()) helper->second.add_world(world);
}

// Another node's ranks may be ahead of all of ours.
void PmixService::fetch(const wire::PmiRequest& request, pmi::OnAnswer on_answer) {
  const uint32_t generation = request.fetch().generation();
  const auto helper = helpers_.lower_bound(generation);
  if (helper == helpers_.end()) {
    early_fetches_.emplace_back(request, std::move(on_answer));
  } else if (helper->first == generation && !helper->second.is_stopped()) {
    helper->second.fetch(request, std::move(on_answer));
  } else {
    on_answer(pmi::failure("that program has ended"));
  }
}

void PmixService::arm(Poller& poller) {
  for (auto& [generation, helper] : helpers_) helper.arm(poller);
  for (const auto& [rank, port] : ports_)
    poller.on(port.fd(), POLLIN, [this, rank = rank] { accept(rank); });
}

void PmixService::accept(uint32_t rank) {
  const Member& member = *members_.find(rank);
  auto client = ports_.at(rank).accept(member.rank.pid());
  if (!client) return;
  drain();  // its last program's finalize may be on the way
  uint32_t programs = 0;
  try {
    programs = members_.on_init(member, client->pid, true);
  } catch (const Error& error) {
    member.rank.mpi().on_protocol_error(error.what());
    return member.rank.signal(SIGKILL);  // before it finds no server, and runs alone
  }
  const uint32_t generation = generations_[rank] = first_generation_of(member.world) + programs - 1;
  PmixHelper& helper = helper_for(generation, client->pid);
  helper.add_world(member.world);
  helper.add_client(member.world.number(), std::move(client->connection));
  stop_idle_helpers();
}

PmixHelper& PmixService::helper_for(uint32_t generation, pid_t client) {
  if (helpers_.contains(generation)) return helpers_.at(generation);
  wire::PmixSetup setup = setup_;
  setup.set_generation(generation);
  setup.set_folder(folder_of_generation(setup_, generation));
  make_folders(setup.folder());
  const auto on_news = std::bind_front(&PmixService::on_news, this, generation);
  PmixHelper& helper =
      helpers_.try_emplace(generation, context_, setup, client, on_news).first->second;
  for (const auto& [number, world] : members_.worlds()) {
    if (!world.is_spawned() || first_generation_of(world) == generation) helper.add_world(world);
  }
  for (auto& [request, on_answer] : std::exchange(early_fetches_, {}))
    fetch(request, std::move(on_answer));
  return helper;
}

// Those before the newest that no rank can still need.
void PmixService::stop_idle_helpers() {
  for (auto& [generation, helper] : helpers_) {
    const auto needs_it = [&, generation = generation](const auto& it) {
      const Member& member = *members_.find(it.first);
      const auto last = generations_.find(it.first);
      if (last == generations_.end()) return first_generation_of(member.world) <= generation;
      return last->second < generation ||
             (last->second == generation && member.rank.mpi().is_in_program());
    };
    if (generation != helpers_.rbegin()->first && std::ranges::none_of(ports_, needs_it))
      helper.stop();
  }
}

void PmixService::on_news(uint32_t generation, const wire::FromPmix& news) {
  if (news.has_request()) return ask(generation, news.request());
  const wire::Process& process = news.has_abort() ? news.abort().process()
                                 : news.has_log() ? news.log().process()
                                                  : news.finalized();
  const Member* const member = members_.find(process);
  if (member == nullptr) return;
  if (news.has_finalized()) member->rank.mpi().on_finalize();
  if (news.has_log()) member->rank.print(news.log().text());
  // Open MPI does not say who wants the abort. If the program does, a note has come before this.
  if (news.has_abort()) {
    member->rank.mpi().on_abort(
        news.abort().code(), news.abort().message().find("called MPI_Abort") == std::string::npos);
  }
}

void PmixService::ask(uint32_t generation, const wire::PmiRequest& request) {
  const auto pass_on = [this, generation, id = request.id()](wire::PmiAnswer answer) {
    answer.set_id(id);
    if (helpers_.contains(generation)) helpers_.at(generation).answer(answer);
  };
  try {
    exchange_.ask(request, pass_on);
  } catch (const Error& error) {
    context_.report_breakdown(Error(std::string("the ranks on {host} ") + error.what()));
  }
}

void PmixService::drain() {
  for (auto& [generation, helper] : helpers_) helper.drain();
}

void PmixService::reaped(pid_t pid, int status) {
  for (auto& [generation, helper] : helpers_) {
    if (!helper.reaped(pid, status)) continue;
    remove_tree(folder_of_generation(setup_, generation));
    helpers_.erase(uint32_t{generation});
    return;
  }
}

void PmixService::stop() {
  for (auto& [generation, helper] : helpers_) helper.stop();
}

}  // namespace beo::step
