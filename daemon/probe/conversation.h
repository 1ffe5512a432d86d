#pragma once

namespace beo::probe {

// Answers each wire::ToProbe in turn, until the socket is closed.
void converse(int socket);

}  // namespace beo::probe
