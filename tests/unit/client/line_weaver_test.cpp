#include "lib/client/view/line_weaver.h"

#include <gtest/gtest.h>

namespace beo::client {
namespace {

struct Piece {
  uint32_t rank;
  std::string data;
  bool is_stderr = false;
};

std::string weave(LineWeaver::Style style, bool whole, const std::vector<Piece>& pieces,
                  bool flush = true) {
  LineWeaver weaver(style);
  weaver.keep_lines_whole(whole, whole);
  for (const Piece& piece : pieces) {
    wire::Chunk chunk;
    chunk.set_rank(piece.rank);
    chunk.set_is_stderr(piece.is_stderr);
    chunk.set_data(piece.data);
    weaver.add(chunk);
  }
  if (flush) weaver.flush();
  std::string all;
  for (const auto& text : weaver.take()) all += text.bytes;
  return all;
}

TEST(LineWeaver, ATerminalSeesPiecesAtOnceButNeverTwoRanksOnALine) {
  EXPECT_EQ(weave({}, false, {{0, "a"}, {0, "b"}, {1, "x\n"}, {0, "c\n"}}), "ab\nx\nc\n");
}

TEST(LineWeaver, APipeSeesWholeLines) {
  EXPECT_EQ(weave({}, true, {{0, "a"}, {1, "x\ny"}, {0, "b\r"}, {1, "z\n"}, {0, "\n"}}),
            "x\nyz\nab\r\n");
}

TEST(LineWeaver, AProgressBarIsNotHeldBack) {
  EXPECT_EQ(weave({}, true, {{0, "\r1%"}}, false), "\r1%");
}

TEST(LineWeaver, LabelsEachLineOnce) {
  EXPECT_EQ(weave({.label = true}, false, {{3, "a"}, {3, "b\n\nc"}}), "[3] ab\n[3] \n[3] c");
}

TEST(LineWeaver, StreamsThatShareAFileShareItsLines) {
  EXPECT_EQ(weave({.one_file = true}, false, {{0, "a"}, {1, "x\n", true}}), "a\nx\n");
  EXPECT_EQ(weave({.one_file = false}, false, {{0, "a"}, {1, "x\n", true}}), "ax\n");
}

TEST(LineWeaver, AnotherGoesOnFromItsCursorWithTheSameBytes) {
  const std::vector<Piece> pieces{{0, "a"}, {1, "10%\r20%"}, {1, "\n"}, {2, "c\n"}, {0, "b\n"}};
  const LineWeaver::Style style{.label = true, .one_file = true};
  std::string text;
  wire::OutputCursor cursor;
  for (const Piece& piece : pieces) {
    LineWeaver weaver(style);
    weaver.keep_lines_whole(true, true);
    weaver.resume(cursor);
    wire::Chunk chunk;
    chunk.set_rank(piece.rank);
    chunk.set_data(piece.data);
    weaver.add(chunk);
    for (const auto& written : weaver.take()) text += written.bytes;
    ASSERT_TRUE(weaver.save(cursor, 1000));
  }
  EXPECT_EQ(text, "[1] 10%\r20%\n[2] c\n[0] ab\n");
}

TEST(LineWeaver, ALineThatOutgrowsTheMemoryStaysWhole) {
  LineWeaver weaver({.label = true}, 2);
  weaver.keep_lines_whole(true, true);
  for (const Piece& piece :
       {Piece{0, "aa"}, {1, "bb"}, {0, "cc"}, {1, "dd"}, {0, "ee"}, {1, "\n"}, {0, "f\n"}}) {
    wire::Chunk chunk;
    chunk.set_rank(piece.rank);
    chunk.set_data(piece.data);
    weaver.add(chunk);
  }
  std::string all;
  for (auto& text : weaver.take()) {
    for (bool has_more = true; has_more; has_more = text.refill()) all += text.bytes;
  }
  EXPECT_EQ(all, "[1] bbdd\n[0] aacceef\n");
}

}  // namespace
}  // namespace beo::client
