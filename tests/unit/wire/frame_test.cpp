#include "lib/wire/frame.h"

#include <gmock/gmock.h>
#include <sys/socket.h>

#include <array>
#include <random>

#include "lib/wire/frame_socket.h"
#include "lib/wire/output.pb.h"
#include "tests/unit/scratch.h"

namespace beo::wire {
namespace {

// From empty to several times a read, so that frames end at every kind of boundary.
std::vector<std::string> random_payloads(std::mt19937& random) {
  std::vector<std::string> payloads(60);
  for (std::string& payload : payloads) {
    payload.resize(random() % (1U << (random() % 21)));
    for (size_t i = 0; i < payload.size(); i += 97) payload[i] = static_cast<char>(random());
  }
  return payloads;
}

TEST(Frames, ComeOutWholeHoweverTheSocketCutsThem) {
  for (unsigned seed = 1; seed <= 20; ++seed) {
    std::mt19937 random(seed);
    std::array<int, 2> ends{};
    ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
    const Fd from(ends[0]);
    const Fd to(ends[1]);
    const std::vector<std::string> payloads = random_payloads(random);
    SendQueue queue;
    FrameReader reader;
    std::vector<std::string> received;
    for (size_t added = 0; received.size() < payloads.size();) {
      if (added < payloads.size()) queue.add_frame(payloads[added++]);
      ASSERT_TRUE(queue.send_to(from.get()));
      const std::span<char> room = reader.room();
      const size_t wanted = std::min<size_t>(room.size(), 1 + random() % (1U << (random() % 20)));
      reader.filled(std::max<ssize_t>(0, recv(to.get(), room.data(), wanted, MSG_DONTWAIT)));
      while (const auto frame = reader.next()) received.emplace_back(*frame);
      if (random() % 2 == 0) reader.shrink();
    }
    EXPECT_TRUE(received == payloads) << "seed " << seed;
    EXPECT_TRUE(queue.empty());
  }
}

TEST(Frames, OneOverTheLimitIsRefusedByItsLengthAlone) {
  FrameReader reader;
  reader.feed(std::string_view("\x01\x00\x00\x01", 4));
  EXPECT_THAT(testing::error_of([&] { (void)reader.next(); }),
              ::testing::HasSubstr("16777217 bytes is over the limit"));
}

}  // namespace
}  // namespace beo::wire
