#include "lib/share/judge.h"

#include <fmt/core.h>

#include <cerrno>

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/diagnosis/findings/clocks.h"
#include "lib/share/troubles.h"
#include "lib/wire/node_facts.h"
#include "lib/wire/problem.h"

namespace beo {
namespace {

constexpr uint64_t little_space = uint64_t{1} << 30;
constexpr uint64_t few_inodes = 10'000;

class Judge {
 public:
  Judge(const ShareEvidence& evidence, Findings& findings)
      : evidence_(evidence), path_(evidence.path), findings_(findings) {}

  std::map<std::string, wire::ShareVerdict> run() {
    judge_head();
    for (const auto& [node, visit] : evidence_.visits) judge_visit(node, visit);
    return std::move(verdicts_);
  }

 private:
  void judge_head() {
    const std::string& head = evidence_.head;
    if (evidence_.head_broke) return unchecked(head, *evidence_.head_broke);
    if (!evidence_.planted) return report(head, share_hangs(path_));
    const wire::Planted& planted = *evidence_.planted;
    const wire::ShareLook& look = planted.look();
    if (look.failure() != 0) return report(head, share_fails(path_, look, look.failure()));

    set(head, wire::SHARE_OK);
    if (look.read_only()) {
      report(head, share_fails(path_, look, EROFS));
    } else if (planted.failure() == EACCES) {
      findings_.warn(
          "share.unproven", {head},
          Error(path_ + " cannot be proven to be shared, since you cannot write to it",
                fmt::format("sudo install -d -o \"$USER\" {}/\"$USER\"", shell_quote(path_))));
    } else if (planted.failure() != 0) {
      report(head, share_fails(path_, look, planted.failure()));
    } else {
      judge_room(look);
    }
    if (look.noexec()) report(head, share_is_noexec(path_));
    if (planted.lock_failure() != 0) locks_fail(head, errno_text(planted.lock_failure()));
    if (is_skewed(planted.server_ahead_ms())) {
      findings_.warn("clock", {head},
                     Error(fmt::format("clock skew: the server of {} is {}", path_,
                                       describe_skew(planted.server_ahead_ms())),
                           "give the server and the head the same time source"));
    }
  }

  void judge_room(const wire::ShareLook& look) {
    const auto warn = [&](const std::string& what, const char* flags) {
      findings_.warn("share.full", {evidence_.head},
                     Error(fmt::format("{} is nearly out of {}", path_, what),
                           fmt::format("delete files; to find them: du {} -xd2 {} | sort -h", flags,
                                       shell_quote(path_))));
    };
    if (look.free_bytes() < std::min(little_space, look.bytes() / 50)) {
      warn(fmt::format("space: {} of {} is free", format_size(look.free_bytes()),
                       format_size(look.bytes())),
           "-h");
    }
    if (look.free_inodes() < std::min(few_inodes, look.inodes() / 50)) {
      warn(fmt::format("inodes: {} are free", look.free_inodes()), "--inodes");
    }
  }

  void judge_visit(const std::string& node, const VisitEvidence& visit) {
    if (visit.broke) return unchecked(node, *visit.broke);
    if (!visit.visited) return report(node, share_hangs(path_));
    const wire::ShareLook& look = visit.visited->look();
    const wire::Planted& planted = *evidence_.planted;

    if (look.failure() != 0) return report(node, failure_of(look, look.failure()));
    if (planted.token().folder().empty()) {
      const auto trouble = trouble_at_a_look(path_, look, planted.look().inode());
      if (trouble) return report(node, *trouble);
      set(node, wire::SHARE_UNKNOWN);
    } else if (const int failure = visit.visited->read_failure()) {
      const bool is_absent = failure == ENOENT || failure == ENOTDIR || failure == EBADMSG;
      return report(node, is_absent ? share_is_another(path_, look) : failure_of(look, failure));
    } else {
      judge_reply(node, visit);
    }
    if (look.noexec()) report(node, share_is_noexec(path_));
  }

  void judge_reply(const std::string& node, const VisitEvidence& visit) {
    const wire::ShareLook& look = visit.visited->look();
    if (const int failure = visit.visited->write_failure()) {
      return report(node, failure_of(look, failure));
    }
    if (!evidence_.collected) {
      return unchecked(node, Error("the head did not get to read its reply", "try again"));
    }
    const auto owner = evidence_.collected->owners().find(visit.visited->reply());
    if (owner == evidence_.collected->owners().end()) {
      return report(node,
                    {wire::SHARE_OTHER_EXPORT,
                     Error("what is written to " + path_ + " on {host} never reaches the head",
                           "mount the share itself there, not a copy or an overlay of it")});
    }
    set(node, wire::SHARE_OK);
    const uint32_t head_uid = evidence_.planted->look().uid();
    if (look.uid() != head_uid && owner->second == look.uid()) {
      report(node, share_has_other_uid(path_, look.uid(), head_uid));
    }

    if (evidence_.planted->lock_failure() != 0) return;
    if (!visit.lock) return locks_fail(node, "asking for one hangs");
    if (visit.lock->failure() == 0) return locks_fail(node, "it got one that the head holds");
    if (visit.lock->failure() != EAGAIN) locks_fail(node, errno_text(visit.lock->failure()));
  }

  [[nodiscard]] ShareTrouble failure_of(const wire::ShareLook& look, int failure) const {
    const uint32_t head_uid = evidence_.planted->look().uid();
    if ((failure == EACCES || failure == EPERM) && look.uid() != head_uid) {
      return share_has_other_uid(path_, look.uid(), head_uid);
    }
    return share_fails(path_, look, failure);
  }

  // Most programs take no locks, so this keeps no job off the node.
  void locks_fail(const std::string& node, const std::string& how) {
    findings_.warn("share.locks", {node},
                   Error(fmt::format("file locks do not work in {} on {{host}}: {}\nMPI-IO, HDF5 "
                                     "and SQLite rely on them",
                                     path_, how),
                         "mount it as NFSv4, or start rpc.statd and remove the option nolock"));
  }

  void unchecked(const std::string& node, const Error& why) {
    set(node, wire::SHARE_UNKNOWN);
    findings_.error("share.unchecked", {node},
                    Error(fmt::format("{} could not be checked on {{host}}: {}", path_, why.what()),
                          why.fix()));
  }

  void report(const std::string& node, const ShareTrouble& trouble) {
    findings_.error("share." + wire::word_for(trouble.state), {node}, trouble.error);
    if (verdicts_[node].state() >= trouble.state) return;
    *set(node, trouble.state).mutable_problem() = wire::to_problem(trouble.error);
  }

  wire::ShareVerdict& set(const std::string& node, wire::ShareState state) {
    wire::ShareVerdict& verdict = verdicts_[node];
    verdict.set_path(path_);
    verdict.set_state(state);
    return verdict;
  }

  const ShareEvidence& evidence_;
  const std::string& path_;
  Findings& findings_;
  std::map<std::string, wire::ShareVerdict> verdicts_;
};

}  // namespace

std::map<std::string, wire::ShareVerdict> judge_share(const ShareEvidence& evidence,
                                                      Findings& findings) {
  return Judge(evidence, findings).run();
}

}  // namespace beo
