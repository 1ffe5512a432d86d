// Logins are first tried in silence. Whatever those that failed need from the user is then asked
// once for all of them, and they are tried again.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/ssh/session.h"

namespace beo {

// Whether an answer from the user could mend it.
[[nodiscard]] bool needs_answers(const SshTrouble& trouble);

class SshQuestions {
 public:
  // Gives nothing if there is nobody to ask.
  using Ask =
      std::function<std::optional<std::string>(const std::string& question, bool is_secret)>;
  using Troubles = std::map<std::string, SshTrouble>;  // by host

  explicit SshQuestions(SshAnswers& answers, Ask ask = at_the_terminal)
      : answers_(answers), ask_(std::move(ask)) {}

  // Goes before the first question for a password.
  void set_hint(std::string hint) { hint_ = std::move(hint); }

  // Returns the hosts that are worth another try; none when there is nothing more to ask.
  [[nodiscard]] std::vector<std::string> ask_about(const Troubles& troubles);

 private:
  using Hosts = std::vector<std::string>;
  struct Secret {
    int tries = 0;  // since the last one that helped
    size_t hosts = 0;
    bool is_withheld = false;
  };

  static std::optional<std::string> at_the_terminal(const std::string& question, bool is_secret);
  [[nodiscard]] Hosts ask_about_keys(const Troubles& troubles);
  [[nodiscard]] Hosts ask_for_passphrase(const Troubles& troubles);
  [[nodiscard]] Hosts ask_for_password(const Troubles& troubles);
  [[nodiscard]] bool ask_for(Secret& secret, size_t hosts, const std::string& question,
                             std::string& answer);

  SshAnswers& answers_;
  Ask ask_;
  std::string hint_;
  bool has_asked_about_keys_ = false;
  Secret passphrase_;
  std::map<std::string, Secret> passwords_;  // by account
};

}  // namespace beo
