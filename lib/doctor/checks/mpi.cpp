// MPICH's launcher and library: present, and the same everywhere.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "lib/base/capture.h"
#include "lib/base/files.h"
#include "lib/base/text.h"
#include "lib/checks/program.h"
#include "lib/doctor/check.h"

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
  const std::string proxy = parent_of(site.mpirun) + "/hydra_pmi_proxy";
  facts.set("proxy", proxy);
  if (access(proxy.c_str(), X_OK) != 0) return;
  const Captured answer = capture({site.mpirun, "--version"}, site.caller.entries());
  facts.set("launcher", version_in(proxy, value_after(answer.text, "Version:")));
}

void gather_library(const Site& site, Facts& facts) {
  const Captured answer =
      capture({own_folder() + "/beo-trial", site.mpirun, "version"}, site.caller.entries());
  if (answer.status != 0) return facts.set("library failure", first_line(answer.text));
  facts.set("library", fmt::format("{} ({})", value_after(answer.text, "Version:"),
                                   value_after(answer.text, "Device:")));
}

Facts gather(const Site& site) {
  Facts facts;
  if (site.mpirun.empty()) return facts;
  gather_launcher(site, facts);
  gather_library(site, facts);
  std::error_code ignored;
  const auto compiler = search_path("mpicc", site.caller.get("PATH").value_or(""));
  if (compiler && std::filesystem::canonical(*compiler, ignored).filename() == "opal_wrapper")
    facts.set("open mpi", *compiler);
  return facts;
}

void judge(const Survey& survey, Findings& findings) {
  const Machine* const head = survey.head();
  if (head == nullptr) return;
  if (!head->facts.has("proxy")) {
    return findings.error("mpi.missing", {head->name},
                          Error("MPICH is not installed on the head", "sudo apt install mpich"));
  }
  const auto differs = [&](const Machine& node, const char* key) {
    return head->facts.has(key) && node.facts.text(key) != head->facts.text(key);
  };
  const auto versions = [&](const Machine& node, const char* key) {
    return Error(
        fmt::format("MPICH's {} is {} on {{host}}, and {} on the head", key, node.facts.text(key),
                    head->facts.text(key)),
        "install the same MPICH everywhere, or build one on the share and put it first in PATH");
  };
  for (const Machine& node : survey.machines) {
    const Facts& facts = node.facts;
    if (!facts.has("launcher")) {
      findings.error(
          "mpi.missing", {node.name},
          Error("MPICH is not installed on {host}, or not where the head has it\nthere is no " +
                    facts.text("proxy"),
                "beoctl exec --sudo -w {hosts} apt-get -y install mpich"));
    } else if (!facts.has("library")) {
      findings.error(
          "mpi.missing", {node.name},
          Error("MPICH's library cannot be loaded on {host}\n" + facts.text("library failure"),
                "beoctl exec --sudo -w {hosts} apt-get -y install --reinstall libmpich12"));
    } else if (differs(node, "launcher")) {
      findings.error("mpi.version", {node.name}, versions(node, "launcher"));
    } else if (differs(node, "library")) {
      findings.error("mpi.version", {node.name}, versions(node, "library"));
    }
  }
  if (!head->facts.has("open mpi")) return;
  findings.warn(
      "mpi.compiler", {head->name},
      Error(head->facts.text("open mpi") + " is Open MPI's, and MPICH cannot launch what it builds",
            "build with mpicc.mpich, or: sudo update-alternatives --config mpi"));
}

}  // namespace

Check mpi_check() { return {"mpi", gather, judge}; }

}  // namespace beo::doctor
