#include "daemon/step/stdio/spool.h"

#include <gtest/gtest.h>

#include "tests/unit/scratch.h"

namespace beo::step {
namespace {

void add(Spool& spool, const std::string& data, bool may_drop = true) {
  wire::Chunk chunk;
  chunk.set_data(data);
  spool.add(chunk, may_drop);
}

std::optional<wire::Output> next(Spool& spool) {
  const wire::FromStep* const message = spool.next_to_send();
  return message != nullptr ? std::optional(message->output()) : std::nullopt;
}

struct Drained {
  std::string text;
  uint64_t lost = 0;
};

Drained drain(Spool& spool) {
  Drained drained;
  while (const auto output = next(spool)) {
    for (const auto& chunk : output->chunks()) drained.text += chunk.data();
    drained.lost += output->lost_before();
    spool.acknowledge(output->sequence());
  }
  return drained;
}

TEST(Spool, SendsAgainExactlyWhatWasNotAcknowledged) {
  const beo::testing::Scratch scratch;
  Spool spool(scratch.path());
  add(spool, "a");
  spool.acknowledge(next(spool)->sequence());
  add(spool, "b");
  const std::string sent = next(spool)->SerializeAsString();
  spool.send_again();
  add(spool, "c");  // must not join a batch that the controller may have
  EXPECT_EQ(next(spool)->SerializeAsString(), sent);
  EXPECT_EQ(drain(spool).text, "c");
  EXPECT_EQ(spool.bytes(), 0);
}

TEST(Spool, SpillsToDiskThenDropsTheMiddle) {
  const beo::testing::Scratch scratch;
  Spool spool(scratch.path());
  spool.set_log_limit(16 << 20);
  add(spool, "start");
  for (int i = 0; i < 1000; ++i) add(spool, std::string(50'000, 'x'));
  add(spool, "end");
  EXPECT_LT(spool.bytes(), 17 << 20);
  EXPECT_FALSE(list_folder(scratch.path()).empty());
  const Drained drained = drain(spool);
  EXPECT_TRUE(drained.text.starts_with("start") && drained.text.ends_with("end"));
  EXPECT_EQ(drained.text.size() + drained.lost, 50'000'008);
  EXPECT_TRUE(list_folder(scratch.path()).empty());
}

TEST(Spool, WithNoDiskAndNothingToDropItIsFull) {
  Spool spool("/dev/null/folder");
  size_t added = 0;
  for (; !spool.is_full(); added += 50'000) add(spool, std::string(50'000, 'x'), false);
  EXPECT_LT(added, 10 << 20);
  EXPECT_EQ(drain(spool).text.size(), added);
}

}  // namespace
}  // namespace beo::step
