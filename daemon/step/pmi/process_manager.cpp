#include "daemon/step/pmi/process_manager.h"

#include <fmt/core.h>
#include <sys/un.h>

#include <algorithm>

#include "lib/base/error.h"
#include "lib/base/os/unix_socket.h"
#include "lib/base/random.h"
#include "lib/pmi/notes.h"
#include "lib/pmi/world.h"
#include "lib/wire/task_id.h"

namespace beo::step {
namespace {

// Libraries name files in /dev/shm after it, where another cluster's job of the same id may be.
std::string name_of_attempt(const Context& context) {
  return fmt::format("beo-{:x}-{}-{}", context.spec.job().token(),
                     wire::job_label(context.id.job()), context.id.attempt());
}

wire::PmixSetup pmix_setup(const Context& context, const NodeFacts& facts, uint32_t node) {
  wire::PmixSetup setup;
  setup.set_namespace_start(name_of_attempt(context));
  *setup.mutable_nodes() = context.spec.nodes();
  setup.set_node(node);
  setup.set_folder(facts.shared_memory);
  return setup;
}

}  // namespace

// Its name is abstract, so that a rank reaches it in two calls, from a signal handler too.
NoteSocket::NoteSocket(OnNote on_note)
    : on_note_(std::move(on_note)),
      name_("beo-" + random_hex()),
      listener_(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  name_.copy(address.sun_path + 1, name_.size());
  const socklen_t size = offsetof(sockaddr_un, sun_path) + 1 + name_.size();
  if (bind(listener_.get(), reinterpret_cast<const sockaddr*>(&address), size) != 0 ||
      listen(listener_.get(), SOMAXCONN) != 0)
    throw_errno("cannot create a socket on {host}");
}

void NoteSocket::arm(Poller& poller) {
  connections_.remove_if([](const Fd& connection) { return !connection; });
  for (Fd& connection : connections_) {
    poller.on(connection.get(), POLLIN, [this, &connection] {
      const Fd ending = std::move(connection);
      on_note_(peer_process(ending.get()), receive_packet(ending.get()).data);
    });
  }
  poller.on(listener_.get(), POLLIN, [this] {
    if (Fd connection = accept_owner(listener_.get()))
      connections_.push_back(std::move(connection));
  });
}

ProcessManager::ProcessManager(Context& context, const NodeFacts& facts)
    : context_(context),
      node_(std::ranges::find(context.spec.nodes(), context.spec.place().node()) -
            context.spec.nodes().begin()),
      name_(name_of_attempt(context)),
      members_([this](const wire::Progress& progress) {
        wire::PmiMessage message;
        *message.mutable_progress() = progress;
        context_.uplink.send_pmi(message);
      }),
      exchange_(node_, context.spec.nodes_size(),
                std::bind_front(&Uplink::send_pmi, &context.uplink),
                std::bind_front(&ProcessManager::serve, this)),
      pmi1_(name_, members_, exchange_),
      pmix_(context, pmix_setup(context, facts, node_), members_, exchange_),
      notes_(std::bind_front(&ProcessManager::on_note, this)) {}

const pmi::World* ProcessManager::add_world(const wire::World& description) {
  const pmi::World* const world = members_.add_world(description);
  if (world != nullptr) pmix_.add_world(*world);
  return world;
}

ProcessManager::Contact ProcessManager::admit(Rank& rank, const pmi::World& world) {
  const Member& member = members_.add(rank, world);
  const std::string link = fmt::format("{}/program-{}", context_.listable_folder, rank.number());
  rank.mpi().set_link(link);
  Contact contact{pmi1_.open(rank.number())};
  contact.variables = pmi::variables(world, member.rank_in_world,
                                     {.name = name_,
                                      .node = context_.spec.place().node(),
                                      .descriptor = pmi_descriptor,
                                      .pmix_port = pmix_.open(rank.number())});
  contact.variables.set(pmi::note_socket_variable, notes_.name());
  contact.variables.set(pmi::program_link_variable, link);
  return contact;
}

void ProcessManager::dismiss(const Rank& rank) {
  pmi1_.close(rank.number());
  pmix_.close(rank.number());
  members_.remove(rank.number());
}

void ProcessManager::take(const wire::PmiMessage& message) {
  const wire::PmiAnswer& answer = message.answer();
  if (const Member* const parent = answer.has_parent() ? members_.find(answer.parent()) : nullptr)
    parent->rank.print("beoctl: MPI_Comm_spawn fails: " + answer.failure() + "\n");
  exchange_.take(message);
}

void ProcessManager::send_again() {
  members_.announce_again();
  exchange_.send_again();
}

void ProcessManager::arm(Poller& poller) {
  pmi1_.arm(poller);
  pmix_.arm(poller);
  notes_.arm(poller);
  poller.wake_at(names_.deadline());
}

void ProcessManager::serve(const wire::PmiRequest& request, pmi::OnAnswer on_answer) {
  if (request.has_fetch()) return pmix_.fetch(request, std::move(on_answer));
  names_.serve(request, std::move(on_answer), Clock::now());
}

void ProcessManager::on_note(pid_t writer, std::string_view note) {
  if (note == pmi::note::listen) return pmix_.listen();
  if (Member* const member = members_.with_program(writer)) member->rank.mpi().on_note(note);
}

}  // namespace beo::step
