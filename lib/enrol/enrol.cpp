#include "lib/enrol/enrol.h"

#include <algorithm>
#include <atomic>
#include <thread>

#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/base/text.h"
#include "lib/enrol/scripts.h"
#include "lib/enrol/verdicts.h"
#include "lib/install/enrol_report.h"
#include "lib/install/reach.h"
#include "lib/state/kit.h"
#include "lib/wire/frame.h"

namespace beo {
namespace {

constexpr size_t most_at_once = 64;
constexpr Millis login_patience{10'000};
constexpr Millis survey_patience{20'000};
// Writing the kit to an SD card, and stopping an old agent, happen in silence.
constexpr Millis install_patience{60'000};

std::string printable_lines(std::string_view text) {
  std::vector<std::string> lines;
  for (const auto line : split(text, '\n')) lines.push_back(printable(line));
  return join(lines, "\n");
}

wire::Revival revival_at(const SshEndpoint& endpoint) {
  wire::Revival revival;
  revival.set_host(endpoint.host);
  revival.set_port(endpoint.port);
  revival.set_user(endpoint.user);
  revival.set_host_key(endpoint.host_key);
  revival.set_proxy_command(endpoint.proxy_command);
  revival.set_address(endpoint.address);
  return revival;
}

std::optional<SshResult> install(const ScriptRunner& run, const EnrolTarget& target,
                                 const Survey& survey, const Kit& kit) {
  wire::EnrolRequest request;
  *request.mutable_enrolment() = target.enrolment;
  prefer_address(*request.mutable_enrolment(), survey.head_address);
  request.set_revival_public_key(target.revival_public_key);
  request.set_root(target.root);
  std::string frame;
  wire::append_frame(frame, request);

  const bool upload = survey.kit_root.empty();
  const std::string script =
      runner_input(upload ? upload_script(kit) : rerun_script(kit, survey.kit_root));
  std::vector<std::string_view> input{script};
  if (upload) {
    for (const auto& file : kit.files) input.emplace_back(file.content);
  }
  input.emplace_back(frame);  // last, so that half an upload enrols nothing
  return run(input, install_patience);
}

void record(const wire::EnrolReport& report, EnrolOutcome& outcome) {
  for (const auto& note : report.notes()) outcome.notes.push_back(printable(note));
  if (report.has_failure()) {
    throw Error(printable_lines(report.failure().cause()), printable(report.failure().fix()));
  }
  outcome.started = report.started();
  outcome.is_revivable = report.revivable();
  if (outcome.is_revivable && !outcome.revival.proxy_command().empty()) {
    outcome.notes.emplace_back(
        "after a reboot its agent is restarted only if the jump host needs no ssh-agent, or after: "
        "beoctl up --boot");
  }
}

Survey survey_for(const Kit& kit, const ScriptRunner& run) {
  const auto result = run({runner_input(survey_script(kit))}, survey_patience);
  if (!result) throw Error("its agent went down", "beoctl nodes");
  return read_survey(*result);
}

class Enroller {
 public:
  Enroller(const std::vector<EnrolTarget>& targets, const std::vector<std::string>& kit_folders,
           const SshAnswers& answers)
      : targets_(targets), answers_(answers), roll_call_(targets.size()) {
    for (const std::string& folder : kit_folders)
      needs_.push_back(needs_of(kits_.emplace_back(read_kit(folder))));
  }

  EnrolOutcome enrol(size_t index) {
    EnrolOutcome outcome;
    try {
      const EnrolTarget& target = targets_[index];
      target.through_agent ? attempt(index, target.through_agent, outcome)
                           : attempt_over_ssh(index, outcome);
    } catch (const SshError& error) {
      outcome.error = error;
      outcome.ssh_trouble = error.trouble();
    } catch (const Error& error) {
      outcome.error = error;
    } catch (const std::exception& error) {
      outcome.error = Error(error.what());
    }
    roll_call_.finish(index, !outcome.error);
    return outcome;
  }

 private:
  void attempt_over_ssh(size_t index, EnrolOutcome& outcome) {
    const EnrolTarget& target = targets_[index];
    SshSession session({target.host, target.user, target.port}, login_patience, answers_);
    outcome.needed_password = session.needed_password();
    outcome.revival = revival_at(session.endpoint());
    const auto run = [&](std::vector<std::string_view> input, Millis patience) {
      return session.run(script_runner, std::move(input), patience);
    };
    attempt(index, run, outcome);
  }

  void attempt(size_t index, const ScriptRunner& run, EnrolOutcome& outcome) {
    Survey survey = survey_for(kits_.back(), run);
    outcome.is_this_machine = survey.boot_id == boot_id();
    if (outcome.is_this_machine) return;
    const Kit& kit = kits_[choose_kit(survey.platform, needs_)];
    outcome.build = kit.hash;
    outcome.has_own_agent = kit.hash != kits_.back().hash;
    if (outcome.has_own_agent) survey = survey_for(kit, run);
    if (const auto twin = roll_call_.earlier_twin(index, survey.boot_id)) {
      throw Error("this machine is in the cluster already, as " + targets_[*twin].enrolment.node(),
                  "leave {host} out");
    }
    const auto result = install(run, targets_[index], survey, kit);
    outcome.started = !result;  // the old agent has made way
    if (result) record(read_report(*result), outcome);
    if (!survey.has_mpi && !targets_[index].through_agent) {
      outcome.notes.emplace_back(
          "no MPI seems to be installed (no libmpi, and no mpiexec on its PATH); to install one, "
          "run: "
          "beoctl exec --sudo -w {hosts} apt-get -y install mpich");
    }
  }

  const std::vector<EnrolTarget>& targets_;
  const SshAnswers& answers_;
  std::vector<Kit> kits_;
  std::vector<Platform> needs_;
  RollCall roll_call_;
};

}  // namespace

std::string kit_folder_at(const std::string& path) {
  for (const std::string& folder : {path + "/libexec/beoctl/node", path, folder_of(path)}) {
    if (file_exists(path) && file_exists(folder + "/beod") && file_exists(folder + "/beo-step"))
      return folder;
  }
  throw usage_error(
      "there is no agent at " + printable(path),
      "build and install beoctl on such a node, and give --agent a copy of that install");
}

std::vector<EnrolOutcome> enrol_nodes(const std::vector<EnrolTarget>& targets,
                                      const std::vector<std::string>& kit_folders,
                                      const SshAnswers& answers) {
  Enroller enroller(targets, kit_folders, answers);
  std::vector<EnrolOutcome> outcomes(targets.size());
  std::atomic<size_t> next = 0;
  std::vector<std::jthread> workers(std::min(targets.size(), most_at_once));
  for (auto& worker : workers) {
    worker = std::jthread([&] {
      for (size_t index = next++; index < targets.size(); index = next++) {
        outcomes[index] = enroller.enrol(index);
      }
    });
  }
  workers.clear();
  return outcomes;
}

}  // namespace beo
