// All that beoctl knows about the launcher of Open MPI 4. As with Hydra, it starts beo-stub both in
// place of ssh and in place of the program; its proxy is orted.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lib/mpi/hydra.h"

namespace beo::open_mpi {

// By the name that only Open MPI 4 has.
[[nodiscard]] bool is_launcher(const std::string& mpirun);
[[nodiscard]] std::optional<std::string> find_in_folder(const std::string& folder);

// The nodes have made-up names there. mpirun would start the head's ranks by itself, and wait for
// DNS.
[[nodiscard]] std::string hostfile(const wire::Placement& placement);

// What makes any mpirun of Open MPI launch through the stub.
void add_settings(Environment& environment, const std::string& programs,
                  const std::string& hostfile_path, const wire::Placement& placement);

// What only the mpirun that beoctl starts itself needs. `job` is the job's environment.
void prepare_mpirun(Environment& environment, wire::Command& setting, const Environment& job,
                    const std::string& folder, const wire::Placement& placement);

// Returns the first word of its call.
[[nodiscard]] std::string call_by_name(Environment& environment, const std::string& mpirun);

// For orted and its ranks.
void keep_files_in(Environment& environment, const std::string& folder);

[[nodiscard]] bool is_proxy_call(const std::vector<std::string>& argv);

// Nothing if these are not Open MPI's words for rsh.
[[nodiscard]] std::optional<hydra::ProxyCall> parse_launch(std::span<const std::string> words,
                                                           const wire::Placement& placement);

// Makes orted call mpirun at the address at which its node reaches the head.
void set_head_address(std::vector<std::string>& proxy_argv, const std::string& address);

// Whether a message of mpirun only tells that some process has ended. It would name a stub.
[[nodiscard]] bool is_obituary(std::string_view message);

// mpirun's stderr, where a message is one line, or several between two rows of dashes.
class Messages {
 public:
  [[nodiscard]] std::string without_obituaries(std::string_view lines);

 private:
  std::string open_;
};

}  // namespace beo::open_mpi
