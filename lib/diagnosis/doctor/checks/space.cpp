// /dev/shm, through which the ranks of one node talk, and /tmp.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "lib/base/os/fd.h"
#include "lib/base/random.h"
#include "lib/base/units.h"
#include "lib/diagnosis/doctor/check.h"

namespace beo::doctor {
namespace {

constexpr std::array places = {"/dev/shm", "/tmp"};
constexpr int64_t megabyte = 1 << 20;
// Just over a container's default for /dev/shm.
constexpr int64_t little = 65 * megabyte;
constexpr int64_t shared_memory_a_rank = 16 * megabyte;

// A quota does not show in statvfs.
int try_writing(const std::string& folder) {
  const std::string path = folder + "/.beo-check-" + random_hex();
  const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) return errno;
  unlink(path.c_str());
  return write_all(file.get(), std::string(megabyte / 16, 'x')) ? 0 : errno;
}

Facts gather(const Site& site) {
  Facts facts;
  for (const std::string place : places) {
    facts.set(place + " failure", try_writing(site.root + place));
    struct statvfs disk{};
    if (statvfs((site.root + place).c_str(), &disk) != 0 || disk.f_blocks == 0) continue;
    facts.set(place + " free", static_cast<int64_t>(uint64_t{disk.f_bavail} * disk.f_frsize));
    facts.set(place + " size", static_cast<int64_t>(uint64_t{disk.f_blocks} * disk.f_frsize));
    if (disk.f_files != 0 && disk.f_favail == 0) facts.set(place + " no inodes", 1);
  }
  return facts;
}

void judge_place(const Machine& node, const std::string& place, Findings& findings) {
  const Facts& facts = node.facts;
  const bool is_shm = place == places[0];
  const std::string check = is_shm ? "space.shm" : "space.tmp";
  const std::string harm = is_shm ? "\nranks that run out of it die of a bus error" : "";
  const std::string fix =
      "remove old files, or enlarge it; to see them: beoctl exec -w {hosts} ls -lAhS " + place;
  const int failure = static_cast<int>(facts.number(place + " failure"));
  const int64_t free = facts.number(place + " free");
  if (failure == ENOSPC || failure == EDQUOT) {
    findings.error(check, {node.name},
                   Error(fmt::format("{} is out of {} on {{host}}{}", place,
                                     facts.has(place + " no inodes") ? "inodes" : "space", harm),
                         fix));
  } else if (failure != 0) {
    findings.error(
        check, {node.name},
        Error(fmt::format("{} cannot be written on {{host}}: {}", place, errno_text(failure)),
              "it should be mounted for writing, with mode 1777"));
  } else if (facts.has(place + " free") &&
             free < std::max(little, is_shm ? node.slots * shared_memory_a_rank : 0)) {
    findings.warn(
        check, {node.name},
        Error(fmt::format("{} has only {} of {} free on {{host}}{}", place, format_size(free),
                          format_size(facts.number(place + " size")), harm),
              fix));
  }
}

void judge(const Survey& survey, Findings& findings) {
  for (const Machine& node : survey.machines) {
    for (const char* place : places) judge_place(node, place, findings);
  }
}

}  // namespace

Check space_check() { return {"space", gather, judge}; }

}  // namespace beo::doctor
