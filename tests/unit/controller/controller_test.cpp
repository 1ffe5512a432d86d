#include <gmock/gmock.h>

#include "daemon/controller/api/permissions.h"
#include "daemon/controller/jobs/transitions.h"
#include "daemon/controller/nodes/links.h"
#include "tests/unit/scratch.h"

namespace beo::controller {
namespace {

using ::testing::HasSubstr;

TEST(Transitions, AJobGoesOnlyWhereTheTableSays) {
  wire::Job job;
  for (const auto next :
       {wire::STARTING, wire::RUNNING, wire::STOPPING, wire::FAILED, wire::QUEUED})
    enter(job, next);
  EXPECT_THROW(enter(job, wire::SUCCEEDED), std::logic_error);
  enter(job, wire::CANCELLED);
  EXPECT_THROW(enter(job, wire::QUEUED), std::logic_error);
  EXPECT_EQ(job.state(), wire::CANCELLED);
}

TEST(Permissions, EachCallerGetsWhatItsRoleAllows) {
  const auto verdict = [](Caller caller, const wire::Request& request) {
    const OwnerOf owner_of = [](const std::string& job) { return job == "7" ? 1000 : 2000; };
    return beo::testing::error_of([&] { check_permission(caller, request, 7, owner_of); });
  };
  const std::string granted = "(no error)";
  wire::Request request;
  request.set_show("7");
  EXPECT_EQ(verdict({3000}, request), granted);
  request.mutable_settings();
  EXPECT_THAT(verdict({3000}, request), HasSubstr("only the cluster's owner"));
  request.clear_settings();
  request.mutable_cancel();
  EXPECT_EQ(verdict({1000}, request), granted);
  EXPECT_THAT(verdict({2000}, request), HasSubstr("another user"));
  request.mutable_kill()->set_job("8");
  EXPECT_EQ(verdict({2000}, request), granted);
  EXPECT_THAT(verdict({1000}, request), HasSubstr("another user"));
  EXPECT_EQ(verdict({0, true}, request), granted);
  request.mutable_probe();
  EXPECT_THAT(verdict({1000}, request), HasSubstr("only the cluster's owner"));
}

TEST(PendingHandshakes, TheBusiestAddressLosesItsOldest) {
  PendingHandshakes handshakes(3);
  EXPECT_EQ(handshakes.add("agent", 1), std::nullopt);
  EXPECT_EQ(handshakes.add("flood", 2), std::nullopt);
  EXPECT_EQ(handshakes.add("flood", 3), std::nullopt);
  EXPECT_EQ(handshakes.add("flood", 4), 2);
  handshakes.remove("flood", 2);
  EXPECT_EQ(handshakes.add("other", 5), 3);
  handshakes.remove("agent", 1);
  EXPECT_EQ(handshakes.add("flood", 6), std::nullopt);
}

}  // namespace
}  // namespace beo::controller
