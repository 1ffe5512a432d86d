#include "cli/print/job_lists.h"

#include "lib/base/error.h"
#include "lib/wire/task_id.h"

namespace beo::cli {

void each_job(client::Connection& controller, wire::ListJobs which,
              const std::function<void(const wire::Job&)>& visit) {
  wire::Request request;
  *request.mutable_list_jobs() = std::move(which);
  for (;;) {
    const wire::Reply page = controller.call(request);
    if (page.jobs().jobs().empty()) return;
    for (const wire::Job& job : page.jobs().jobs()) visit(job);
    request.mutable_list_jobs()->set_after(page.jobs().jobs().rbegin()->id());
  }
}

wire::Job array_named(client::Connection& controller, const std::string& job) {
  wire::Request request;
  request.set_show(job);
  wire::Job array = controller.call(request).job();
  if (!array.has_tasks()) throw Error("job " + wire::job_label(array.id()) + " is not an array");
  return array;
}

}  // namespace beo::cli
