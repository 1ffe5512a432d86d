// A command is one file with a record of its flags. Parsing and help both come from the record.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/clock.h"
#include "lib/base/error.h"

namespace beo::cli {

struct Flag {
  // The first is the key in Arguments. Long names may have one dash, as mpirun's do.
  std::vector<std::string> names;
  std::string value;  // its name in the help; empty for a switch
  std::string help;
};

inline Flag json_flag() { return {{"--json"}, "", "print JSON"}; }

class Arguments {
 public:
  std::map<std::string, std::vector<std::string>> flags;
  std::vector<std::string> operands;

  [[nodiscard]] bool has(const std::string& flag) const { return flags.contains(flag); }
  [[nodiscard]] std::vector<std::string> all(const std::string& flag) const;

  // The last, if it was given more than once.
  [[nodiscard]] std::optional<std::string> text(const std::string& flag) const;
  [[nodiscard]] std::optional<uint32_t> number(const std::string& flag, uint32_t least,
                                               uint32_t most) const;

  [[nodiscard]] std::optional<Millis> duration(const std::string& flag) const;

  // The JOB operand; empty if there is none.
  [[nodiscard]] std::string job() const { return operands.empty() ? "" : operands[0]; }
};

struct Command {
  std::string name;
  std::string operands;  // as in the help: "[JOB]", "HOSTS...", "PROGRAM [ARG...]"
  std::string summary;
  std::string example;
  std::vector<Flag> flags;
  int (*run)(const Arguments&);

  // It exits with the job's code, so its own errors are all 125.
  bool stands_for_a_job = false;

  // It needs the head's own files or logins, so with a distant head all of it runs there.
  bool runs_on_the_head = false;

  [[nodiscard]] bool takes_a_program() const {
    return operands.starts_with("PROGRAM") || operands.starts_with("COMMAND");
  }
};

// Defined in commands/.
Command attach_command();
Command clean_command();
Command cp_command();
Command doctor_command();
Command down_command();
Command exec_command();
Command jobs_command();
Command kill_command();
Command logs_command();
Command machinefile_command();
Command metrics_command();
Command mirror_check_command();
Command node_add_command();
Command node_drain_command();
Command node_resume_command();
Command node_rm_command();
Command node_upgrade_command();
Command nodes_command();
Command rerun_command();
Command run_command();
Command shell_command();
Command show_command();
Command status_command();
Command top_command();
Command topo_command();
Command up_command();
Command wait_command();

}  // namespace beo::cli
