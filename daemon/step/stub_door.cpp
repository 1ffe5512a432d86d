#include "daemon/step/stub_door.h"

#include "lib/base/text.h"
#include "lib/base/unix_socket.h"

namespace beo::step {

StubDoor::StubDoor(std::string path, std::function<void(Stub)> on_stub)
    : path_(std::move(path)),
      listener_(listen_unix(path_, SOCK_SEQPACKET)),
      on_stub_(std::move(on_stub)) {}

void StubDoor::arm(Poller& poller) {
  silent_.remove_if([](const Fd& connection) { return !connection; });
  for (Fd& connection : silent_) {
    poller.on(connection.get(), POLLIN, [this, &connection] { receive(connection); });
  }
  living_.remove_if([](const Living& stub) { return !stub.process; });
  for (Living& stub : living_) poller.on(stub.process.get(), POLLIN, [&stub] { stub = {}; });
  poller.on(listener_.get(), POLLIN, [this] {
    while (Fd connection = accept_owner(listener_.get())) silent_.push_back(std::move(connection));
  });
}

void StubDoor::receive(Fd& connection) {
  Packet packet = receive_packet(connection.get());
  packet.passed.resize(3);  // a pidfd, stdout, and a rank stub's PMI socket
  Stub stub{std::move(connection), {}, std::move(packet.passed[2])};
  if (packet.data.empty()) return;
  living_.push_back({std::move(packet.passed[0]), std::move(packet.passed[1])});
  packet.data.pop_back();  // each word ends with a NUL
  for (const auto word : split(packet.data, '\0')) stub.words.emplace_back(word);
  on_stub_(std::move(stub));
}

}  // namespace beo::step
