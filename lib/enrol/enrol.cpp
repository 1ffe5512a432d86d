#include "lib/enrol/enrol.h"

#include <algorithm>
#include <atomic>
#include <thread>

#include "lib/base/files.h"
#include "lib/base/text.h"
#include "lib/enrol/roll_call.h"
#include "lib/enrol/scripts.h"
#include "lib/enrol/verdicts.h"
#include "lib/ssh/session.h"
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

wire::EnrolReport install(SshSession& session, const EnrolTarget& target, const Survey& survey,
                          const Kit& kit) {
  wire::EnrolRequest request;
  *request.mutable_enrolment() = target.enrolment;
  prefer_address(*request.mutable_enrolment(), survey.head_address);
  request.set_revival_public_key(target.revival_public_key);
  std::string frame;
  wire::append_frame(frame, request.SerializeAsString());

  const bool upload = survey.kit_root.empty();
  const std::string script =
      runner_input(upload ? upload_script(kit) : rerun_script(kit, survey.kit_root));
  std::vector<std::string_view> input{script};
  if (upload) {
    for (const auto& file : kit.files) input.emplace_back(file.content);
  }
  input.emplace_back(frame);  // last, so that half an upload enrols nothing
  return read_report(session.run(script_runner, input, install_patience));
}

void record(const wire::EnrolReport& report, const SshEndpoint& endpoint, EnrolOutcome& outcome) {
  for (const auto& note : report.notes()) outcome.notes.push_back(printable(note));
  if (report.has_failure()) {
    throw Error(printable_lines(report.failure().cause()), printable(report.failure().fix()));
  }
  outcome.started = report.started();
  if (!report.revivable()) return;
  outcome.revival = revival_at(endpoint);
  if (!endpoint.proxy_command.empty()) {
    outcome.notes.emplace_back(
        "after a reboot its agent is restarted only if the jump host needs no ssh-agent; "
        "otherwise run: beoctl node add {host}");
  }
}

class Enroller {
 public:
  Enroller(const std::vector<EnrolTarget>& targets, Kit kit)
      : targets_(targets), kit_(std::move(kit)), roll_call_(targets.size()) {}

  EnrolOutcome enrol(size_t index) {
    EnrolOutcome outcome;
    try {
      attempt(index, outcome);
    } catch (const Error& error) {
      outcome.error = error;
    } catch (const std::exception& error) {
      outcome.error = Error(error.what());
    }
    roll_call_.finish(index, !outcome.error);
    return outcome;
  }

 private:
  void attempt(size_t index, EnrolOutcome& outcome) {
    const EnrolTarget& target = targets_[index];
    SshSession session({target.host, target.user, target.port}, login_patience);
    const Survey survey = read_survey(session.run(script_runner, {survey_}, survey_patience));
    outcome.machine_id = survey.boot_id;
    outcome.is_this_machine = survey.boot_id == trim(own_boot_id_);
    if (outcome.is_this_machine) return;
    if (const auto error = misfit(survey.platform, needs_)) throw Error(*error);
    if (const auto twin = roll_call_.earlier_twin(index, survey.boot_id)) {
      throw Error("this machine is in the cluster already, as " + targets_[*twin].enrolment.node(),
                  "leave {host} out");
    }
    record(install(session, target, survey, kit_), session.endpoint(), outcome);
    if (!survey.has_mpich) {
      outcome.notes.emplace_back(
          "MPICH seems to be missing (no hydra_pmi_proxy on its PATH); to install it, run: "
          "ssh -t {host} sudo apt install mpich");
    }
  }

  const std::vector<EnrolTarget>& targets_;
  const Kit kit_;
  const Platform needs_ = needs_of(kit_);
  const std::string survey_ = runner_input(survey_script(kit_));
  const std::string own_boot_id_ = try_read_file("/proc/sys/kernel/random/boot_id").value_or("");
  RollCall roll_call_;
};

}  // namespace

std::vector<EnrolOutcome> enrol_nodes(const std::vector<EnrolTarget>& targets,
                                      const std::string& kit_folder) {
  Enroller enroller(targets, read_kit(kit_folder));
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
