#include "lib/joblog/job_log.h"

#include <gmock/gmock.h>

#include <fstream>

#include "lib/base/text.h"
#include "lib/joblog/record.h"
#include "lib/joblog/tail.h"
#include "lib/joblog/terminal_modes.h"
#include "tests/unit/scratch.h"

namespace beo {
namespace {

using beo::testing::Scratch;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr uint64_t limit = 32 << 10;

void add(JobLog& log, uint32_t source, uint64_t sequence, const std::string& text) {
  wire::LogRecord record;
  record.set_source(source);
  record.set_sequence(sequence);
  record.add_chunks()->set_data(text);
  record.mutable_chunks(0)->set_rank(source);
  ASSERT_TRUE(log.append(record, limit));
}

// A gap reads as "~".
std::string text_of(const JobLog& log, uint64_t offset = 0) {
  std::string text;
  std::optional<uint64_t> position;
  while (offset < log.end()) {
    const auto piece = log.read(offset);
    offset = piece.next_offset;
    for (std::string_view rest = piece.records; const auto record = take_record(rest);) {
      if (position && *position != record->position()) text += "~";
      text += record->chunks(0).data();
      position = record->position() + output_bytes(*record);
    }
  }
  return text;
}

TEST(JobLog, AnArrayShowsItsTasksInTheOrderOfArrivalAndAGapForOneThatIsGone) {
  const Scratch scratch;
  JobLog array(scratch.path() / "1", true);
  std::array tasks{JobLog(scratch.path() / "1.0"), JobLog(scratch.path() / "1.1")};
  for (const std::string text : {"0a\n", "1a\n", "0b\n"}) {
    const uint32_t index = text[0] - '0';
    wire::LogRecord record;
    record.set_array_offset(array.end());
    record.add_chunks()->set_data(text);
    ASSERT_TRUE(tasks[index].append(record, limit));
    wire::LogRecord entry = tasks[index].entry_for_last(index, record);
    ASSERT_TRUE(array.append(entry, limit));
  }
  EXPECT_EQ(text_of(JobLog(scratch.path() / "1", true)), "0a\n1a\n0b\n");
  EXPECT_EQ(array.before(array.before(array.end())->offset)->record.chunks(0).rank(), 1);
  EXPECT_EQ(array.bytes_after(0), array.end() + 9);
  remove_tree(scratch.path() / "1.1");
  EXPECT_EQ(text_of(array), "0a\n~0b\n");
}

TEST(JobLog, CutAtAnyByteItOpensUpToItsLastWholeRecordAndGoesOn) {
  const Scratch scratch;
  JobLog log(scratch.path() / "whole");
  std::map<uint64_t, std::string> text_by_end{{0, ""}};
  for (uint64_t i = 1; i <= 3; ++i) {
    add(log, 0, i, std::to_string(i) + "\n");
    text_by_end[log.end()] = text_of(log);
  }
  const std::string name = "0000000000000000.out";
  const std::string file = read_file(scratch.path() / "whole" / name);
  const size_t header = file.size() - log.end();
  for (size_t length = 0; length <= file.size(); ++length) {
    const std::string folder =
        parent_of(scratch.write(std::to_string(length) + "/" + name, file.substr(0, length)));
    const std::string kept =
        std::prev(text_by_end.upper_bound(length - std::min(length, header)))->second;
    JobLog cut(folder);
    ASSERT_EQ(text_of(cut), kept) << length;
    EXPECT_TRUE(cut.is_new(0, kept.size() / 2 + 1));
    add(cut, 0, 9, "more");
    ASSERT_EQ(text_of(JobLog(folder)), kept + "more") << length;
  }
}

TEST(JobLog, ZerosFromAPowerCutHideNothingThatFollows) {
  const beo::testing::Scratch folder;
  const auto add = [&](const std::string& text) {
    wire::LogRecord record;
    record.add_chunks()->set_data(text);
    ASSERT_TRUE(JobLog(folder.path()).append(record, 1 << 20));
  };
  add("before");
  const std::string name = "0000000000000000.out";
  folder.write(name, read_file(folder.path() / name) + std::string(4096, '\0'));
  add("after");
  const JobLog log(folder.path());
  EXPECT_THAT(log.read(log.read(0).next_offset).records, ::testing::HasSubstr("after"));
}

TEST(JobLog, KeepsStartAndEndAndRemembersEverySource) {
  const Scratch scratch;
  JobLog log(scratch.path());
  add(log, 1, 7, "first\n");
  for (uint64_t i = 1; i <= 5000; ++i) {
    add(log, 0, i, std::to_string(i) + "\n");
    log.trim(limit, UINT64_MAX);
    ASSERT_LE(log.disk_bytes(), limit);
  }
  const JobLog again(scratch.path());
  EXPECT_THAT(text_of(again), AllOf(StartsWith("first\n1\n"), EndsWith("4999\n5000\n")));
  EXPECT_EQ(std::ranges::count(text_of(again), '~'), 1);
  EXPECT_FALSE(again.is_new(1, 7));
  EXPECT_TRUE(again.is_new(1, 8));
  EXPECT_EQ(again.printed_bytes(), log.printed_bytes());
}

TEST(JobLog, DropsNothingThatAReaderIsOwed) {
  const Scratch scratch;
  JobLog log(scratch.path());
  for (uint64_t i = 1; i <= 100; ++i) add(log, 0, i, std::string(2000, 'x'));
  log.trim(limit, 0);
  EXPECT_EQ(text_of(log).size(), 200'000);
}

TEST(JobLog, RefusesANewerFormat) {
  const Scratch scratch;
  scratch.write("0000000000000000.out", "BEOLOG2\n....");
  EXPECT_THAT(beo::testing::error_of([&] { JobLog log(scratch.path()); }),
              HasSubstr("newer beoctl"));
}

TEST(Tail, CountsTheLinesOfTheChosenRanks) {
  const Scratch scratch;
  JobLog log(scratch.path());
  add(log, 0, 1, "a\nb\nc");
  add(log, 1, 1, "x\ny\n");
  const uint64_t third = log.end();
  add(log, 0, 2, "c\nd");
  const auto tail = [&](uint64_t lines, const std::set<uint32_t>& ranks) {
    TailSearch search(log, lines, ranks);
    while (!search.go_back(log, 1)) continue;
    return std::pair(search.offset(), search.surplus_lines());
  };
  EXPECT_EQ(tail(1, {}), std::pair(third, 1UL));
  EXPECT_EQ(tail(2, {0}), std::pair(0UL, 2UL));  // "cc" began in the first record
  EXPECT_EQ(tail(99, {}), std::pair(0UL, 0UL));
}

TEST(TerminalModes, FollowsSequencesThatArriveInPieces) {
  TerminalModes modes;
  for (const char letter : std::string("a\033[?1049;1h\033=\033[?25l\033[?1000h\033[?1000lb"))
    modes.scan({&letter, 1});
  EXPECT_EQ(modes.to_enter(), "\033=\033[?1h\033[?25l\033[?1049h");
  EXPECT_EQ(modes.to_leave(), "\033>\033[?1l\033[?25h\033[?1049l");
  modes.scan(modes.to_leave());
  EXPECT_EQ(modes.to_leave(), "");
}

TEST(JobLog, AnyFlippedByteHidesAtMostOneRecordAndShowsNoWrongLine) {
  const Scratch scratch;
  JobLog log(scratch.path() / "whole");
  std::set<std::string, std::less<>> printed;
  for (int record = 1; record <= 3; ++record) {
    std::string text;
    for (int line = 0; line < 60; ++line)
      text +=
          *printed.insert(std::to_string(record * 100 + line) + std::string(46, '.')).first + "\n";
    wire::LogRecord whole;
    whole.add_chunks()->set_data(text);
    ASSERT_TRUE(log.append(whole, 1 << 20));
  }
  const std::string name = "0000000000000000.out";
  const std::string file = read_file(scratch.path() / "whole" / name);
  const std::string path = scratch.write("flipped/" + name, "");
  size_t costly_flips = 0;
  for (size_t at = 0; at < file.size(); ++at) {
    std::string flipped = file;
    flipped[at] ^= 0x10;
    std::ofstream(path, std::ios::binary) << flipped;
    const JobLog damaged(parent_of(path));
    std::string text;
    for (uint64_t offset = 0; offset < damaged.end();) {
      const auto piece = damaged.read(offset);
      offset = piece.next_offset;
      for (std::string_view rest = piece.records; !rest.empty();) {
        if (const auto record = take_record(rest)) {
          text += record->chunks(0).data();
          continue;
        }
        for (const wire::LogRecord& run : salvage(rest, 0)) text += run.chunks(0).data();
        rest.remove_prefix(record_size(rest));
      }
    }
    const auto lines = split_words(text);
    ASSERT_GE(lines.size(), 120) << at;
    for (const auto line : lines) ASSERT_TRUE(printed.contains(line)) << at;
    costly_flips += lines.size() < 155 ? 1 : 0;
  }
  EXPECT_LT(costly_flips, file.size() / 100);
}

}  // namespace
}  // namespace beo
