// The MPI library: present, and the same everywhere. A node needs no mpirun.

#include <fmt/core.h>

#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/base/text.h"
#include "lib/diagnosis/doctor/check.h"

namespace beo::doctor {
namespace {

// From lines such as "MPICH Device:  ch4:ucx".
std::string value_after(std::string_view text, std::string_view label) {
  const size_t at = text.find(label);
  return at == text.npos ? "" : std::string(trim(first_line(text.substr(at + label.size()))));
}

Facts gather(const Site& site) {
  Facts facts;
  facts.set("mpi", name_of(site.mpi_library) == "libmpi.so.40" ? "Open MPI" : "MPICH");
  const Captured answer =
      capture({own_folder() + "/beo-trial", site.mpi_library, "version"}, site.caller.entries());
  const std::string& text = answer.text;
  if (answer.status != 0) {
    facts.set("library failure", first_line(text));
  } else if (const std::string version = value_after(text, "Version:"); !version.empty()) {
    facts.set("library", fmt::format("{} ({})", version, value_after(text, "Device:")));
  } else {
    facts.set("library", first_line(text.substr(0, text.find(','))));
  }
  return facts;
}

void judge(const Survey& survey, Findings& findings) {
  const Machine* const head = survey.head();
  if (head == nullptr) return;
  const std::string mpi = head->facts.text("mpi");
  const std::string expected = head->facts.text("library");
  for (const Machine& node : survey.machines) {
    const Facts& facts = node.facts;
    if (!facts.has("library")) {
      findings.error("mpi.missing", {node.name},
                     Error(mpi + " is not installed on {host}, or its library cannot be loaded\n" +
                               facts.text("library failure"),
                           std::string("beoctl exec --sudo -w {hosts} apt-get -y install ") +
                               (mpi == "MPICH" ? "libmpich12" : "libopenmpi3")));
    } else if (head->facts.has("library") && facts.text("library") != expected) {
      findings.error("mpi.version", {node.name},
                     Error(fmt::format("{}'s library is {} on {{host}}, and {} on the head", mpi,
                                       facts.text("library"), expected),
                           "install the same " + mpi +
                               " everywhere, or build one on the share and put it first in PATH"));
    }
  }
}

}  // namespace

Check mpi_check() { return {"mpi", gather, judge}; }

}  // namespace beo::doctor
