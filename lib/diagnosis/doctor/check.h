// A check is one file in checks/, in two halves. `gather` runs on each machine, in a probe, and may
// hang. `judge` runs on the head, sees what all the machines gathered, and does no I/O.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "lib/base/os/environment.h"
#include "lib/diagnosis/findings/findings.h"

namespace beo::doctor {

// What a check is told about the machine that it looks at.
struct Site {
  std::string root;                // before /sys, /etc and the like; "" but in tests
  Environment caller;              // of the user who asks
  std::string mpi_library;         // a path, or a name for the loader
  std::string mpi_subnet;          // or one address; empty in a cluster of one machine
  std::vector<std::string> names;  // of the machines, the head first
  std::string python;              // of --python

  // A small file, trimmed; empty if there is none.
  [[nodiscard]] std::string read(const std::string& path) const;
};

class Facts {
 public:
  void set(const std::string& key, std::string text) { values[key] = std::move(text); }
  void set(const std::string& key, int64_t number) { set(key, std::to_string(number)); }

  // Sets one for each line KEY=TEXT.
  void read_lines(std::string_view lines);

  [[nodiscard]] bool has(const std::string& key) const { return values.contains(key); }
  [[nodiscard]] std::string text(const std::string& key) const;  // empty if it is not set
  [[nodiscard]] int64_t number(const std::string& key) const;    // 0 if it is not one
  [[nodiscard]] std::vector<std::string> words(const std::string& key) const;

  std::map<std::string, std::string> values;
};

struct Machine {
  std::string name;
  Facts facts;
  bool is_head = false;
  int slots = 1;
};

struct Survey {
  std::vector<Machine> machines;        // those that answered; no practice nodes
  std::map<int, uint64_t> soft_limits;  // the caller's, by RLIMIT_*

  [[nodiscard]] const Machine* head() const;
  // The value that most machines have; of equals, the head's. Empty ones do not count.
  [[nodiscard]] std::string commonest(const std::string& key) const;
};

struct Check {
  std::string name;
  Facts (*gather)(const Site&);
  void (*judge)(const Survey&, Findings&);
  bool may_be_slow = false;
};

[[nodiscard]] std::vector<Check> all_checks();

}  // namespace beo::doctor
