#include "lib/enrol/revive.h"

#include "lib/enrol/verdicts.h"
#include "lib/install/revival_key.h"
#include "lib/ssh/keys.h"
#include "lib/ssh/session.h"

namespace beo {
namespace {

constexpr Millis revival_patience{10'000};
constexpr Millis command_patience{30'000};
constexpr const char* add_again = "beoctl node add {host}";

SshSession log_in(const wire::Revival& revival, const std::string& private_key) {
  SshEndpoint endpoint{.host = revival.host(),
                       .port = static_cast<int>(revival.port()),
                       .user = revival.user(),
                       .host_key = revival.host_key(),
                       .proxy_command = revival.proxy_command()};
  try {
    return {endpoint, private_key, revival_patience};
  } catch (const SshError& error) {
    if (error.kind() != SshFailure::no_such_name || revival.address().empty()) throw;
  }
  endpoint.host = revival.address();
  return {endpoint, private_key, revival_patience};
}

// The usual advice is about the user's keys and known_hosts, which play no part here.
Error reworded(const SshError& error) {
  if (error.kind() == SshFailure::changed_host_key) return Error(error.what(), add_again);
  if (error.kind() != SshFailure::login_refused) return Error(error.what(), error.fix());
  return Error(
      "the controller's SSH key was refused\nits line is gone from authorized_keys, or the home is "
      "on a share that is not mounted there",
      add_again);
}

}  // namespace

RevivalKey make_revival_key() {
  const SshKey key = generate_ed25519_key();
  return {private_key_text(key), public_key_text(key)};
}

std::optional<Error> revive_agent(const wire::Revival& revival, const std::string& private_key) {
  if (revival.host().empty()) return Error("the controller has no key to log in with", add_again);
  try {
    // sshd runs the key's forced command instead. Should it not, this must not pass for success.
    const SshResult result = log_in(revival, private_key).run("false", {}, command_patience);
    if (result.status == 0) return std::nullopt;
    if (result.status == no_agent_status) return Error("the agent's files are gone", add_again);
    return Error("the agent did not start: " + last_words(result), add_again);
  } catch (const SshError& error) {
    return reworded(error);
  } catch (const std::exception& error) {
    return Error(error.what(), add_again);
  }
}

}  // namespace beo
