#include <gmock/gmock.h>

#include "cli/nodes/add_nodes.h"
#include "lib/wire/frame.h"
#include "tests/unit/scratch.h"

namespace beo::cli {
namespace {

TEST(Upgrade, IsRefusedOnlyWhileJobsRunThatItCouldNotTakeOver) {
  wire::Status status;
  status.set_version("0.1.0");
  EXPECT_NO_THROW(refuse_to_strand_jobs(status));
  status.set_running(2);
  EXPECT_THAT(beo::testing::error_of([&] { refuse_to_strand_jobs(status); }),
              ::testing::HasSubstr("2 jobs are running under version 0.1.0"));
  status.set_step_protocol(wire::step_protocol_version);
  EXPECT_NO_THROW(refuse_to_strand_jobs(status));
}

}  // namespace
}  // namespace beo::cli
