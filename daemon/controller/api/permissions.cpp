#include "daemon/controller/api/permissions.h"

#include "lib/base/error.h"
#include "lib/wire/task_id.h"

namespace beo::controller {
namespace {

enum class Access { anyone, job_owner, administrator };

// It has no default, so a new request does not compile until it has a rule.
Access access_to(wire::Request::BodyCase request) {
  using enum wire::Request::BodyCase;
  switch (request) {
    case kStatus:
    case kMetrics:
    case kListNodes:
    case kTopology:
    case kListJobs:
    case kShow:
    case kSubscribe:
      return Access::anyone;
    case kSpecOf:  // it holds the environment
    case kKill:
    case kDeleteJob:
    case kWatch:
    case kInput:
    case kResize:
    case kCancel:
    case kCopied:
    case kCopyFailure:
      return Access::job_owner;
    case kSubmit:  // ranks and probes run as the controller's user
    case kPlan:
    case kProbe:
    case kCheckShares:
    case kUp:
    case kDown:
    case kInvite:
    case kAdmit:
    case kDrain:
    case kRemove:
    case kDescribe:
    case kApproach:
    case BODY_NOT_SET:
      break;
  }
  return Access::administrator;
}

}  // namespace

void check_permission(const Caller& caller, const wire::Request& request, uint64_t watched,
                      const OwnerOf& owner_of) {
  const Access access =
      request.has_settings() ? Access::administrator : access_to(request.body_case());
  if (access == Access::anyone || caller.is_administrator) return;
  if (access == Access::administrator) throw Error("only the cluster's owner may do that");
  const std::string job = request.has_spec_of()      ? request.spec_of()
                          : request.has_kill()       ? request.kill().job()
                          : request.has_delete_job() ? wire::job_label(request.delete_job().job())
                          : request.has_watch()      ? request.watch().job()
                                                     : wire::job_label(watched);
  if (owner_of(job) != caller.uid) throw Error("that job belongs to another user");
}

}  // namespace beo::controller
