#include <gmock/gmock.h>

#include <fcntl.h>
#include "lib/copy/receiver.h"
#include "lib/copy/sender.h"
#include "tests/unit/scratch.h"

namespace beo {
namespace {

using ::testing::ElementsAre;
using testing::error_of;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Copying : public ::testing::Test {
 protected:
  wire::Receive into() const {
    wire::Receive receive;
    receive.set_folder(to_.path());
    return receive;
  }

  testing::Scratch from_;
  testing::Scratch to_;
};

TEST_F(Copying, NothingShowsBeforeTheLastPart) {
  const std::string big(3 * CopySender::part_bytes, 'x');
  CopySender sender({from_.write("small", "new"), from_.write("big", big)});
  const std::string small = to_.write("small", "old");
  CopyReceiver receiver(into());
  wire::CopyPart part;
  while (!(part = sender.next_part()).last()) receiver.take(part);
  EXPECT_EQ(read_file(small), "old");
  EXPECT_FALSE(file_exists(to_.path() / "big"));
  receiver.take(part);
  EXPECT_EQ(read_file(small), "new");
  EXPECT_EQ(read_file(to_.path() / "big"), big);
  EXPECT_THAT(list_folder(to_.path()), ElementsAre("big", "small"));
}

TEST_F(Copying, AChangedByteIsNoticedAndLeavesNothing) {
  wire::CopyPart part = CopySender({from_.write("file", "content")}).next_part();
  part.mutable_pieces(0)->set_data("contend");
  EXPECT_THAT(error_of([&] { CopyReceiver(into()).take(part); }), HasSubstr("does not read back"));
  EXPECT_THAT(list_folder(to_.path()), IsEmpty());
}

TEST_F(Copying, AConflictAnywhereChangesNothing) {
  from_.write("tree/a", "new");
  from_.write("tree/z", "a file");
  const std::string kept = to_.write("tree/a", "old");
  to_.write("tree/z/inner", "");
  EXPECT_THAT(
      error_of([&] { CopyReceiver(into()).take(CopySender({from_.path() / "tree"}).next_part()); }),
      HasSubstr("tree/z is a folder"));
  EXPECT_EQ(read_file(kept), "old");
}

TEST_F(Copying, ASourceThatIsRewrittenMeanwhileIsRefused) {
  const std::string path = from_.write("file", std::string(2 * CopySender::part_bytes, 'x'));
  std::filesystem::last_write_time(path,
                                   std::filesystem::last_write_time(path) - std::chrono::hours(1));
  CopySender sender({path});
  ASSERT_FALSE(sender.next_part().last());
  CopySender before_append({path});
  ASSERT_FALSE(before_append.next_part().last());
  const auto finish = [](CopySender& it) {
    return error_of([&] {
      while (!it.next_part().last()) continue;
    });
  };
  ASSERT_TRUE(write_all(open_file(path, O_WRONLY | O_APPEND).get(), "more"));
  EXPECT_EQ(finish(before_append), "(no error)");
  EXPECT_EQ(before_append.total_bytes(), 2 * CopySender::part_bytes + 4);
  ASSERT_TRUE(write_all(open_file(path, O_WRONLY).get(), "y"));
  EXPECT_THAT(finish(sender), HasSubstr("changed while"));
}

TEST_F(Copying, NoPathLeadsOutOfTheFolder) {
  for (const std::string path : {"../out", "/out", "link/out", "..", "folder/../../out"}) {
    wire::CopyPart part;
    const auto add = [&](const std::string& name, mode_t mode, const std::string& data) {
      wire::CopyPiece& piece = *part.add_pieces();
      piece.set_path(name);
      piece.set_mode(mode);
      piece.set_data(data);
    };
    add("link", S_IFLNK, from_.path());
    add("folder", S_IFDIR, "");
    add(path, S_IFREG, "x");
    EXPECT_THAT(error_of([&] { CopyReceiver(into()).take(part); }), HasSubstr("garbled")) << path;
  }
  EXPECT_THAT(list_folder(from_.path()), IsEmpty());
}

TEST_F(Copying, WhatAKilledReceiverLeftGoesWithTheNextCopy) {
  const auto abandoned = std::filesystem::path(to_.write(".beo-cp-abcdef/half", "")).parent_path();
  std::filesystem::last_write_time(
      abandoned, std::filesystem::last_write_time(abandoned) - std::chrono::hours(1));
  CopyReceiver(into()).take(CopySender({from_.write("file", "")}).next_part());
  EXPECT_THAT(list_folder(to_.path()), ElementsAre("file"));
}

TEST(Locating, TellsSharesAndOtherServersFromLocalDisks) {
  const MountTable mounts(
      "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n2 1 0:50 / /no-such-data rw - nfs4 nas:/data rw\n");
  const auto at = [&](const std::string& path) {
    wire::Locate request;
    request.set_path(path);
    request.add_shares("/no-such-share");
    return locate(request, mounts);
  };
  EXPECT_EQ(at("/no-such-share/a/../b").share(), "/no-such-share");
  EXPECT_EQ(at("/no-such-shared").share(), "");
  EXPECT_THAT(at("/no-such-data/set").remote(), HasSubstr("nas:/data"));
  EXPECT_TRUE(at("/").is_folder());
}

}  // namespace
}  // namespace beo
