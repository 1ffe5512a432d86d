#include "lib/ssh/questions.h"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <set>

#include "lib/base/os/prompt.h"
#include "lib/base/text.h"
#include "lib/hosts/hostlist.h"

namespace beo {
namespace {

constexpr int most_wrong_answers = 3;

bool wants_password(const SshTrouble& trouble) {
  return trouble.takes_password && (trouble.kind == SshFailure::login_refused ||
                                    trouble.kind == SshFailure::needs_passphrase);
}

template <typename Predicate>
std::vector<std::string> hosts_with(const SshQuestions::Troubles& troubles, Predicate fits) {
  std::vector<std::string> hosts;
  for (const auto& [host, trouble] : troubles) {
    if (fits(trouble)) hosts.push_back(host);
  }
  std::ranges::sort(hosts, natural_less);
  return hosts;
}

}  // namespace

bool needs_answers(const SshTrouble& trouble) {
  return trouble.kind == SshFailure::unknown_host_key ||
         trouble.kind == SshFailure::needs_passphrase || wants_password(trouble);
}

std::optional<std::string> SshQuestions::at_the_terminal(const std::string& question,
                                                         bool is_secret) {
  return is_secret ? ask_secret(question) : ask_line(question);
}

// Keys come first, or a password would be asked for again on behalf of their hosts.
std::vector<std::string> SshQuestions::ask_about(const Troubles& troubles) {
  Hosts hosts = ask_about_keys(troubles);
  if (hosts.empty()) hosts = ask_for_passphrase(troubles);
  if (hosts.empty()) hosts = ask_for_password(troubles);
  return hosts;
}

SshQuestions::Hosts SshQuestions::ask_about_keys(const Troubles& troubles) {
  Hosts hosts = hosts_with(
      troubles, [](const SshTrouble& it) { return it.kind == SshFailure::unknown_host_key; });
  if (hosts.empty() || std::exchange(has_asked_about_keys_, true)) return {};
  const size_t width = std::ranges::max(hosts, {}, &std::string::size).size();
  std::string question =
      hosts.size() == 1 ? "This host key is new:\n" : "These host keys are new:\n";
  for (const std::string& host : hosts)
    question += fmt::format("  {:<{}}  {}\n", host, width, troubles.at(host).detail);
  question += hosts.size() == 1 ? "Trust it? [y/N] " : "Trust them? [y/N] ";
  const std::string answer(trim(ask_(question, false).value_or("")));
  if (strcasecmp(answer.c_str(), "y") != 0 && strcasecmp(answer.c_str(), "yes") != 0) return {};
  for (const std::string& host : hosts)
    answers_.accepted_keys.emplace(host, troubles.at(host).detail);
  return hosts;
}

SshQuestions::Hosts SshQuestions::ask_for_passphrase(const Troubles& troubles) {
  Hosts hosts = hosts_with(
      troubles, [](const SshTrouble& it) { return it.kind == SshFailure::needs_passphrase; });
  return ask_for(passphrase_, hosts.size(), "Passphrase of your SSH key: ", answers_.passphrase)
             ? hosts
             : Hosts();
}

// One user at a time: nobody's password is offered to another account.
SshQuestions::Hosts SshQuestions::ask_for_password(const Troubles& troubles) {
  std::set<std::string> seen;
  for (const std::string& first : hosts_with(troubles, wants_password)) {
    const std::string& account = troubles.at(first).account;
    if (!seen.insert(account).second) continue;
    Hosts hosts = hosts_with(troubles, [&](const SshTrouble& it) {
      return wants_password(it) && it.account == account;
    });
    const std::string question = fmt::format("{}Password of {} on {}: ", std::exchange(hint_, ""),
                                             account, fold_hosts(hosts));
    std::string password;
    if (!ask_for(passwords_[account], hosts.size(), question, password)) continue;
    answers_.passwords[account] = password;
    return hosts;
  }
  return {};
}

bool SshQuestions::ask_for(Secret& secret, size_t hosts, const std::string& question,
                           std::string& answer) {
  if (hosts == 0 || secret.is_withheld) return false;
  if (std::exchange(secret.hosts, hosts) > hosts) secret.tries = 0;
  if (secret.tries == most_wrong_answers) return false;
  answer =
      ask_((secret.tries++ == 0 ? "" : "That was not accepted.\n") + question, true).value_or("");
  secret.is_withheld = answer.empty();
  return !answer.empty();
}

}  // namespace beo
