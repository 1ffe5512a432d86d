#include "lib/client/distant_head.h"

#include <algorithm>

#include "lib/base/files.h"
#include "lib/base/ipv4.h"
#include "lib/base/process.h"
#include "lib/base/text.h"
#include "lib/hosts/by_cause.h"
#include "lib/hosts/hostlist.h"
#include "lib/ssh/questions.h"
#include "lib/state/agent_folder.h"
#include "lib/state/folder.h"
#include "lib/state/head_pointer.h"
#include "lib/system/account.h"

namespace beo::client {
namespace {

constexpr Millis time_to_log_in{10'000};

SshTarget parse_head(const std::string& text) {
  const size_t at = text.rfind('@');
  SshTarget target{.host = text.substr(at + 1)};
  if (at != std::string::npos) target.user = text.substr(0, at);
  if (std::ranges::count(target.host, ':') == 1) {
    const size_t colon = target.host.find(':');
    const int64_t port = parse_integer(target.host.substr(colon + 1)).value_or(0);
    target.port = port > 0 && port < 65536 ? static_cast<int>(port) : -1;
    target.host.erase(colon);
  }
  if (target.host.empty() || target.port < 0 ||
      (at != std::string::npos && !is_user_name(target.user)))
    throw usage_error("--head and BEO_HEAD take [USER@]HOST[:PORT], not " + printable(text));
  return target;
}

std::optional<DistantHead> head_of_own_agent() {
  for (const std::string& root : existing_roots()) {
    for (const std::string& name : list_folder(root + "/agents")) {
      const std::string folder = root + "/agents/" + name;
      if (!file_exists(folder + "/enrolment")) continue;
      const wire::Enrolment enrolment = load_enrolment(folder);
      const auto& addresses = enrolment.controller_addresses();
      if (addresses.empty() || is_loopback(addresses[0])) continue;
      return DistantHead{{enrolment.head(), enrolment.head_user()}, addresses[0]};
    }
  }
  return std::nullopt;
}

std::optional<DistantHead> head_of_this_worker() {
  if (variable("BEO_STATE_DIR") || find_controller_root()) return std::nullopt;
  if (auto head = head_of_own_agent()) return head;
  const auto name = other_head();
  return name ? std::optional(DistantHead{{*name}}) : std::nullopt;
}

}  // namespace

std::optional<DistantHead> find_distant_head() {
  if (const auto named = variable(head_variable)) {
    if (*named == ".") return std::nullopt;
    if (*named == called_as_head) {
      const auto real = head_of_this_worker();
      if (!real) return std::nullopt;
      throw Error(host_name() + " is not the head; " + real->target.host + " is",
                  "give that name to --head");
    }
    const SshTarget target = parse_head(*named);
    // A start-up file in a shared home sets it on the head too.
    const bool is_here = target.host == host_name() && target.port == 0 &&
                         (target.user.empty() || target.user == user_name());
    return is_here ? std::nullopt : std::optional(DistantHead{.target = target, .was_named = true});
  }
  return head_of_this_worker();
}

SshSession log_in(const DistantHead& head) {
  try {
    return {head.target, time_to_log_in, head.answers};
  } catch (const SshError& error) {
    if (error.kind() != SshFailure::no_such_name || head.address.empty()) throw;
  }
  SshAnswers answers = head.answers;
  for (const auto& [host, key] : head.answers.accepted_keys)
    answers.accepted_keys.emplace(head.address, key);
  return {{head.address, head.target.user}, time_to_log_in, answers};
}

SshSession log_in_asking(DistantHead& head) {
  for (SshQuestions questions(head.answers);;) {
    try {
      return log_in(head);
    } catch (const SshError& error) {
      if (questions.ask_about({{head.target.host, error.trouble()}}).empty())
        throw about_head(head, error);
    }
  }
}

Error about_head(const DistantHead& head, const Error& error) {
  const auto* const ssh = dynamic_cast<const SshError*>(&error);
  std::string fix = error.fix();
  if (ssh != nullptr && ssh->kind() == SshFailure::unknown_host_key)
    fix = "compare the fingerprint, and accept it: run this once at a terminal";
  if (!head.was_named) fix += "; or, for a cluster of this machine's own: export BEO_HEAD=.";
  const bool broke = ssh != nullptr && ssh->kind() == SshFailure::lost;
  const std::string start = broke ? "lost the link to {host}: " : "cannot reach the head, {host}: ";
  return for_hosts(Error(start + (broke ? ssh->trouble().detail : error.what()), fix),
                   {head.target.host});
}

}  // namespace beo::client
