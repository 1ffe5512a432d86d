// One try at some of the hosts of a `node add`. Each is put on record by itself, so that nothing is
// lost if the user breaks off at a question.
#pragma once

#include <span>

#include "cli/nodes/add_nodes.h"
#include "lib/ssh/session.h"

namespace beo::cli {

struct Applicant {
  wire::NodeRecord record;
  bool goes_through_agent = false;
  bool keeps_agent = false;
  AddResult result;
  std::optional<SshTrouble> ssh_trouble;
};

struct AddRound {
  client::Head& head;
  client::Connection& controller;
  wire::Status status;
  std::vector<std::string> kits;  // the head's own last
  SshAnswers answers;

  // Replaces their results, and the status's nodes.
  void run(std::span<Applicant* const> applicants);

  // Null if there is no such node.
  [[nodiscard]] const wire::NodeInfo* node(const std::string& name) const;

  // The share that holds the home directory; empty if none does.
  [[nodiscard]] std::string share_of_home() const;
};

}  // namespace beo::cli
