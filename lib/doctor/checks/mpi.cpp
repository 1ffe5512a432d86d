// The MPI's launcher and library: present, and the same everywhere.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "lib/base/capture.h"
#include "lib/base/files.h"
#include "lib/base/text.h"
#include "lib/doctor/check.h"
#include "lib/mpi/launcher.h"
#include "lib/mpi/open_mpi.h"

namespace beo::doctor {
namespace {

// From lines such as "MPICH Device:  ch4:ucx".
std::string value_after(std::string_view text, std::string_view label) {
  const size_t at = text.find(label);
  return at == text.npos ? "" : std::string(trim(first_line(text.substr(at + label.size()))));
}

// The proxy cannot be asked, and may not be from the same release as the mpirun beside it.
std::string version_in(const std::string& proxy, const std::string& likely) {
  const std::string program = try_read_file(proxy).value_or("");
  if (!likely.empty() && program.find(likely + '\0') != program.npos) return likely;
  const auto is_number = [](std::string_view part) { return parse_integer(part).has_value(); };
  for (const auto text : split(program, '\0')) {
    const auto parts = split(text, '.');
    if (parts.size() == 3 && parts[0].size() == 1 && std::ranges::all_of(parts, is_number))
      return std::string(text);
  }
  return "of an unknown version";
}

void gather_launcher(const Site& site, Facts& facts) {
  const bool is_open_mpi = open_mpi::is_launcher(site.mpirun);
  const std::string proxy = parent_of(site.mpirun) + (is_open_mpi ? "/orted" : "/hydra_pmi_proxy");
  facts.set("mpi", launcher::mpi_name(site.mpirun));
  facts.set("proxy", proxy);
  if (access(proxy.c_str(), X_OK) != 0) return;
  const Captured answer = capture({site.mpirun, "--version"}, site.caller.entries());
  facts.set("launcher", is_open_mpi ? value_after(answer.text, ")")
                                    : version_in(proxy, value_after(answer.text, "Version:")));
}

void gather_library(const Site& site, Facts& facts) {
  const Captured answer =
      capture({own_folder() + "/beo-trial", site.mpirun, "version"}, site.caller.entries());
  if (answer.status != 0) return facts.set("library failure", first_line(answer.text));
  if (open_mpi::is_launcher(site.mpirun))
    return facts.set("library", answer.text.substr(0, answer.text.find(',')));
  facts.set("library", fmt::format("{} ({})", value_after(answer.text, "Version:"),
                                   value_after(answer.text, "Device:")));
}

Facts gather(const Site& site) {
  Facts facts;
  if (site.mpirun.empty()) return facts;
  gather_launcher(site, facts);
  gather_library(site, facts);
  return facts;
}

void judge(const Survey& survey, Findings& findings) {
  const Machine* const head = survey.head();
  if (head == nullptr) return;
  if (!head->facts.has("proxy")) {
    return findings.error("mpi.missing", {head->name},
                          Error("MPICH is not installed on the head", "sudo apt install mpich"));
  }
  const std::string mpi = head->facts.text("mpi");
  const bool is_mpich = mpi == "MPICH";
  const std::string install = "beoctl exec --sudo -w {hosts} apt-get -y install ";
  const auto differs = [&](const Machine& node, const char* key) {
    return head->facts.has(key) && node.facts.text(key) != head->facts.text(key);
  };
  const auto versions = [&](const Machine& node, const char* key) {
    return Error(fmt::format("{}'s {} is {} on {{host}}, and {} on the head", mpi, key,
                             node.facts.text(key), head->facts.text(key)),
                 "install the same " + mpi +
                     " everywhere, or build one on the share and put it first in PATH");
  };
  for (const Machine& node : survey.machines) {
    const Facts& facts = node.facts;
    if (!facts.has("launcher")) {
      findings.error(
          "mpi.missing", {node.name},
          Error(mpi + " is not installed on {host}, or not where the head has it\nthere is no " +
                    facts.text("proxy"),
                install + (is_mpich ? "mpich" : "openmpi-bin")));
    } else if (!facts.has("library")) {
      findings.error(
          "mpi.missing", {node.name},
          Error(mpi + "'s library cannot be loaded on {host}\n" + facts.text("library failure"),
                install + "--reinstall " + (is_mpich ? "libmpich12" : "libopenmpi3")));
    } else if (differs(node, "launcher")) {
      findings.error("mpi.version", {node.name}, versions(node, "launcher"));
    } else if (differs(node, "library")) {
      findings.error("mpi.version", {node.name}, versions(node, "library"));
    }
  }
}

}  // namespace

Check mpi_check() { return {"mpi", gather, judge}; }

}  // namespace beo::doctor
