#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "lib/base/ipv4.h"
#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "tests/unit/scratch.h"

namespace beo {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using ::testing::Contains;
using ::testing::ElementsAre;
using testing::error_of;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using testing::Scratch;

TEST(Text, SplitsTrimsAndJoins) {
  EXPECT_THAT(split(",a,,b,", ','), ElementsAre("", "a", "", "b", ""));
  EXPECT_THAT(split("", ','), IsEmpty());
  EXPECT_THAT(split_words(" a\tbc\r\n d "), ElementsAre("a", "bc", "d"));
  EXPECT_THAT(split_words(" \n"), IsEmpty());
  EXPECT_EQ(trim("\t a b\r\n"), "a b");
  EXPECT_EQ(join({"", "a", ""}, ", "), ", a, ");
  EXPECT_EQ(count_of(1, "rank"), "1 rank");
  EXPECT_EQ(count_of(0, "rank"), "0 ranks");
}

TEST(Text, ParsesOnlyWholeIntegers) {
  EXPECT_EQ(parse_integer("-42"), -42);
  EXPECT_EQ(parse_integer("010"), 10);
  for (const char* wrong : {"", "4x", " 4", "+4", "1.0", "9223372036854775808"}) {
    EXPECT_EQ(parse_integer(wrong), std::nullopt) << wrong;
  }
}

TEST(Text, PrintableKeepsOnlyText) {
  const std::pair<std::string, const char*> rows[] = {
      {"größe 日本 😀", "größe 日本 😀"},
      {"a\tb\nc\r\a\x7f\0"s, "a b c"},
      {"\x1b[1;31mred\x1b[0m", "red"},
      {"\x1b]0;title\ax", "x"},
      {"\x1b]8;;url\x1b\\x", "x"},
      {"\x1b(Bx", "x"},  // tput sgr0 prints this
      {"\x1bé", "é"},
      {"x\x1b[", "x"},
      {"x\x1b", "x"},
      {"\xc2\x9bx", "x"},
      {"\xff \xc0\xaf \xed\xa0\x80 \xe6\x97", "? ?? ??? ??"},
  };
  for (const auto& [text, clean] : rows) EXPECT_EQ(printable(text), clean);
}

TEST(Text, FindsTheNearestWordOnlyIfItIsClose) {
  const std::vector<std::string> words = {"nodes", "node", "status", "run"};
  EXPECT_EQ(nearest("stauts", words), "status");
  EXPECT_EQ(nearest("node", words), "node");
  EXPECT_EQ(nearest("rn", words), "run");
  EXPECT_EQ(nearest("frobnicate", words), std::nullopt);
  EXPECT_EQ(nearest("", words), std::nullopt);
}

TEST(Units, ParsesDurations) {
  const std::pair<const char*, Millis> rows[] = {
      {"500ms", 500ms}, {"90s", 90s},         {"1.5h", 90min},     {"1h30m", 90min},
      {"5 min", 5min},  {"7d", 168h},         {"01:30", 90s},      {"2:00:01", 7201s},
      {"1-12", 36h},    {"1-00:30", 1470min}, {"1-00:00:00", 24h}, {"1.001s", 1001ms},
      {"4.1m", 246s}};
  for (const auto& [text, duration] : rows) EXPECT_EQ(parse_duration(text), duration) << text;
  for (const char* wrong : {"", "5", "s", "-5s", "-5", "5x", "1h30", "1e3s", "1:", "1:2:3:4", "1-",
                            "1:-2", "999999999d", "infs"}) {
    EXPECT_EQ(parse_duration(wrong), std::nullopt) << wrong;
  }
}

TEST(Units, ParsesSizes) {
  const std::pair<const char*, uint64_t> rows[] = {{"4096", 4096},     {"512B", 512},
                                                   {"64k", 64 << 10},  {"1.5G", 3 << 29},
                                                   {"2 MiB", 2 << 20}, {"2MB", 2 << 20}};
  for (const auto& [text, bytes] : rows) EXPECT_EQ(parse_size(text), bytes) << text;
  for (const char* wrong : {"", "G", "-1", "1X", "1GG", "1,5G", "99999999T"}) {
    EXPECT_EQ(parse_size(wrong), std::nullopt) << wrong;
  }
}

TEST(Units, Formats) {
  const std::pair<Millis, const char*> durations[] = {{-1s, "0s"},       {250ms, "0.25s"},
                                                      {42'900ms, "42s"}, {185s, "3m05s"},
                                                      {127min, "2h07m"}, {76h, "3d04h"}};
  for (const auto& [duration, text] : durations) EXPECT_EQ(format_duration(duration), text);
  const std::pair<uint64_t, const char*> sizes[] = {{0, "0B"},
                                                    {1023, "1023B"},
                                                    {3 << 29, "1.5G"},
                                                    {(10 << 10) - 1, "10K"},
                                                    {(1 << 20) - 1, "1.0M"},
                                                    {UINT64_MAX, "16E"}};
  for (const auto& [bytes, text] : sizes) EXPECT_EQ(format_size(bytes), text);
}

TEST(Ipv4, SubnetsContainTheirAddresses) {
  EXPECT_TRUE(parse_subnet("10.0.0.7/24")->contains("10.0.0.255"));
  EXPECT_FALSE(parse_subnet("10.0.0.0/24")->contains("10.0.1.0"));
  EXPECT_TRUE(parse_subnet("0.0.0.0/0")->contains("192.0.2.1"));
  EXPECT_FALSE(parse_subnet("0.0.0.0/0")->contains("node1"));
  EXPECT_TRUE(parse_subnet("10.0.0.1")->contains("10.0.0.1"));
  EXPECT_FALSE(parse_subnet("10.0.0.1")->contains("10.0.0.0"));
  for (const char* wrong : {"", "10.0.0/24", "10.0.0.0/", "10.0.0.0/33", "10.0.0.0/-1", "::1"}) {
    EXPECT_FALSE(parse_subnet(wrong)) << wrong;
  }
}

TEST(Ipv4, KnowsLoopback) {
  EXPECT_TRUE(is_loopback("127.0.1.1"));
  EXPECT_FALSE(is_loopback("128.0.0.1"));
  EXPECT_THAT(local_interfaces(), Contains(Field(&Interface::address, "127.0.0.1")));
}

TEST(Files, ReplacesAFileWholeAndLeavesNoDraft) {
  const Scratch scratch;
  const std::string path = scratch.write("f", "the old content");
  replace_file(path, "a\0b"s, 0640);
  EXPECT_EQ(read_file(path), "a\0b"s);
  EXPECT_EQ(std::filesystem::status(path).permissions(), std::filesystem::perms(0640));
  make_folders(scratch.path() / "d");
  EXPECT_THROW(replace_file(scratch.path() / "d", "x"), Error);
  EXPECT_THAT(list_folder(scratch.path()), ElementsAre("d", "f"));
}

TEST(Files, SaysWhyAFileCannotBeRead) {
  const Scratch scratch;
  const std::string absent = scratch.path() / "absent";
  EXPECT_EQ(error_of([&] { (void)read_file(absent); }),
            "cannot open " + absent + ": No such file or directory");
  EXPECT_EQ(read_file(scratch.write("f", "1234"), 4), "1234");
  EXPECT_THAT(error_of([&] { (void)read_file(scratch.write("f", "12345"), 4); }),
              HasSubstr("larger than 4 bytes"));
  EXPECT_EQ(try_read_file(absent), std::nullopt);
  EXPECT_EQ(try_read_file(scratch.path()), std::nullopt);
  EXPECT_THAT(list_folder(absent), IsEmpty());
}

TEST(Files, MakesPrivateFoldersAndRemovesThemWithoutFollowingLinks) {
  const Scratch scratch;
  const auto top = scratch.path() / "a";
  make_folders(top / "b/c/");
  make_folders(top / "b");
  EXPECT_EQ(std::filesystem::status(top).permissions(), std::filesystem::perms::owner_all);
  const std::string kept = scratch.write("outside/kept", "");
  std::filesystem::create_symlink(parent_of(kept), top / "b/c/link");
  remove_tree(top);
  EXPECT_FALSE(file_exists(top));
  EXPECT_TRUE(file_exists(kept));
  EXPECT_TRUE(file_exists(own_folder() + "/base_test"));
}

Spawn shell(const std::string& script) {
  return {.program = "/bin/sh", .argv = {"sh", "-c", script}};
}

std::string output_of(Spawn request) {
  Pipe output = make_pipe();
  request.descriptors = {-1, output.write.get()};
  const pid_t pid = spawn(request);
  output.write.reset();
  std::string text = read_all(output.read.get(), "the output", default_file_limit);
  EXPECT_EQ(wait_for(pid), 0);
  return text;
}

TEST(Text, AShellReadsBackWhatWasQuoted) {
  EXPECT_EQ(shell_quote("/a/b-c.d"), "/a/b-c.d");
  for (const std::string word : {"", "a b", "it's", "$HOME", "*", "~", "a\nb", "\\", "#", "é"}) {
    EXPECT_EQ(output_of(shell("printf '<%s>' " + shell_quote(word))), "<" + word + ">");
  }
}

TEST(Process, GetsOnlyWhatItIsGiven) {
  const Fd leaked(fcntl(STDERR_FILENO, F_DUPFD, 100));
  Spawn request = shell(R"(read line; echo "$? $A ${HOME-none} $PWD"; [ ! -e /proc/$$/fd/100 ])");
  request.environment = {"A=b"};
  request.directory = "/proc";
  EXPECT_EQ(output_of(request), "1 b none /proc\n");
}

TEST(Process, LeadsASessionWithDefaultSignals) {
  const Pipe input = make_pipe();
  Spawn request = shell("read line");
  request.descriptors = {input.read.get()};
  const auto before = signal(SIGTERM, SIG_IGN);
  const pid_t pid = spawn(request);
  signal(SIGTERM, before);
  EXPECT_EQ(getsid(pid), pid);
  kill(pid, SIGTERM);
  EXPECT_EQ(WTERMSIG(wait_for(pid)), SIGTERM);
}

TEST(Process, ReportsItsStatusOrWhyItDidNotStart) {
  EXPECT_EQ(WEXITSTATUS(wait_for(spawn(shell("exit 7")))), 7);
  const Spawn absent{.program = "/no/such/program", .argv = {"x"}};
  EXPECT_EQ(error_of([&] { spawn(absent); }),
            "cannot start /no/such/program: No such file or directory");
  EXPECT_THROW(spawn_daemon(absent), Error);
}

TEST(Process, ADaemonIsNoChild) {
  Pipe output = make_pipe();
  Spawn request = shell("echo up >&3");
  request.descriptors = {-1, -1, -1, output.write.get()};
  spawn_daemon(request);
  output.write.reset();
  EXPECT_EQ(read_all(output.read.get(), "the output", 100), "up\n");
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1);
}

TEST(Process, AnEmptyVariableCountsAsUnset) {
  setenv("BEO_TEST_VARIABLE", "x", 1);
  EXPECT_EQ(variable("BEO_TEST_VARIABLE"), "x");
  setenv("BEO_TEST_VARIABLE", "", 1);
  EXPECT_EQ(variable("BEO_TEST_VARIABLE"), std::nullopt);
}

TEST(SearchPath, PassesOverWhatCannotBeRun) {
  const testing::Scratch scratch;
  const std::string top = scratch.path();
  scratch.write("folder/ssh/config", "");
  scratch.write("text/ssh", "");
  const std::string program = scratch.write("bin/ssh", "", 0700);
  const std::string decoys = top + "/folder:" + top + "/text";
  EXPECT_EQ(search_path("ssh", decoys), std::nullopt);
  EXPECT_EQ(search_path("ssh", decoys + ":" + top + "/bin"), program);
}

}  // namespace
}  // namespace beo
