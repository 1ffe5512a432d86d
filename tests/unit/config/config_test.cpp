#include "lib/config/config.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "lib/base/os/process.h"
#include "lib/base/text.h"
#include "lib/config/keys.h"
#include "tests/unit/scratch.h"

namespace beo {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using testing::error_of;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

Config parse(std::string_view text) { return parse_config(text, "beo.toml"); }

std::string project_file(const std::string& name) {
  return read_file(parent_of(__FILE__) + "/../../../" + name);
}

TEST(Config, ReadsEveryKey) {
  const Config config = parse(R"(
    share.paths = ["/mirror/", "/data//sets", "/mirror"]
    [network]
    subnet = "10.0.0.0/24"  # it's the fast one
    port = 9000
    [nodes]
    down_after = "2s"
    lost_after = '1m30s'
    [mpi]
    finalize_cure = false
    [logs]
    job_limit = 65536
    total_limit = "1.5G"
    max_age = "7d"
    [groups]
    work = ["@fast", "gpu1,n2"]
    fast = """n[1-2]""")");
  const Config expected{.path = "beo.toml",
                        .share_paths = {"/mirror", "/data/sets"},
                        .subnet = "10.0.0.0/24",
                        .port = 9000,
                        .down_after = 2s,
                        .lost_after = 90s,
                        .finalize_cure = false,
                        .log_job_bytes = 65536,
                        .log_total_bytes = uint64_t{3} << 29,
                        .log_max_age = 7 * 24h,
                        .groups = {{"fast", {"n1", "n2"}}, {"work", {"n1", "n2", "gpu1"}}}};
  EXPECT_EQ(config, expected);
}

TEST(Config, SharesMirrorOnlyIfItExists) {
  EXPECT_EQ(join(parse("").share_paths, ","), file_exists("/mirror") ? "/mirror" : "");
  EXPECT_THAT(parse("share.paths = []").share_paths, IsEmpty());
  EXPECT_THAT(parse("share.paths = '/data'").share_paths, ElementsAre("/data"));
}

TEST(Config, ADefaultSilenceYieldsToAGivenOne) {
  EXPECT_EQ(parse("nodes.down_after = '2m'").lost_after, 2min);
  EXPECT_EQ(parse("nodes.lost_after = '2s'").down_after, 2s);
  EXPECT_EQ(parse("nodes.lost_after = '9s'").down_after, 5s);
}

TEST(Config, ReadsFilesFromOtherSystems) {
  EXPECT_EQ(parse("\xef\xbb\xbf# caf\xe9\r\n[network]\r\nport = 7\r\n").port, 7);
  EXPECT_EQ(parse("[network]\rport = 7").port, 7);
  std::string utf16 = "\xff\xfe";
  for (const char letter : "network.port = 7"s) utf16 += {letter, '\0'};
  EXPECT_EQ(parse(utf16).port, 7);
}

TEST(Config, NamesTheLineAndTheRightForm) {
  struct Row {
    std::string text;
    int line;
    const char* cause;
    const char* fix;
  };
  const Row rows[] = {
      {"\n[node]\n", 2, "no section [node]", "[nodes]"},
      {"[cluster]", 1, "no section [cluster]", "[share], [network]"},
      {"[nodes]\n\ndown_afer = '5s'", 3, "no key 'down_afer'", "down_after"},
      {"[nodes]\nDown-After = '5s'", 2, "no key", "down_after"},
      {"[nodes]\nzebra = 1\ncolour = 1", 2, "no key 'zebra'", "down_after, lost_after"},
      {"[nodes]\nsubnet = ''", 2, "no key 'subnet'", "under [network]"},
      {"[groups]\ndown_after = '5s'", 2, "no key 'down_after'", "under [nodes]"},
      {"port = 1", 1, "outside any section", "under [network]"},
      {"\n[[share]]", 2, "must be a section", "[share]"},
      {"[nodes]\ndown_after = 5", 2, "with a unit", R"(down_after = "5s")"},
      {"[nodes]\ndown_after = 5s\n\n", 2, "not valid TOML", R"(down_after = "5s")"},
      {"[nodes]\ndown_after: '5s'", 2, "not valid TOML", R"(down_after = "5s")"},
      {"[nodes]\ndown_after = “5s”", 2, "curly quotes", R"(down_after = "5s")"},
      {"[nodes]\ndown_after = '500ms'", 2, "at least 1s", "5s"},
      {"[nodes]\nlost_after = '2s'\ndown_after = '3s'", 2, "below nodes.down_after", "raise"},
      {"[network]\nport = '80'", 2, "without quotes", "port = 7477"},
      {"[network]\nport = 4294967297", 2, "65535", "port = 7477"},
      {"[network]\nport =\n[mpi]", 2, "not valid TOML", "port = 7477"},
      {"[network]\nsubnet = '10.0.0.1'", 2, "IPv4 subnet", "/24"},
      {"[network]\nsubnet = 10.0.0.0/24", 2, "not valid TOML", R"("10.0.0.0/24")"},
      {"[network]\nport = 1\nport = 2", 3, "already given", "keep one"},
      {"[mpi]\n[logs]\n[mpi]", 3, "already given", "keep one"},
      {"[mpi]\nfinalize_cure = 1", 2, "true or false", "= false"},
      {"[logs]\njob_limit = '1K'", 2, "at least 64K", "1G"},
      {"[logs]\njob_limit = -1", 2, "at least 64K", "1G"},
      {"[share]\npaths = ['mirror']", 2, "absolute", R"(["/mirror"])"},
      {"[share]\npaths = ['/a', 1]", 2, "absolute", R"(["/mirror"])"},
      {"[share]\npaths = ['/caf\xe9']", 2, "UTF-8", R"(["/mirror"])"},
      {"[share]\npaths = ['/a'\n[nodes]\n", 2, "bracket is not closed", R"(["/mirror"])"},
      {"[share]\npaths = ['/a]\n[nodes]\n", 2, "quote is not closed", R"(["/mirror"])"},
      {"[share]\npaths = [ ]\npaths.a = 1", 3, "", ""},  // crashes toml11 3.7
      {"[share]\npaths = ['/a',\n", 2, "bracket is not closed", R"(["/mirror"])"},
      {"[network\nport = 1", 1, "bracket is not closed", "[nodes]"},
      {"a = " + join(std::vector<std::string>(20'000, "[']'"), ","), 1, "too deeply", ""},
      {"a = " + std::string(500, '['), 1, "", ""},
      {"a = {x = 1, " + join(std::vector<std::string>(2000, "a"), ".") + " = 1}", 1, "", ""},
      {"\n; note", 2, "not valid TOML", "#"},
      {"\na = " + std::string(50'000, '['), 2, "nested too deeply", ""},
      {"\n" + join(std::vector<std::string>(20'000, "a"), ".") + " = 1", 2, "too deeply", ""},
      {"[groups]\na = 1", 2, "host list", R"(a = "node[1-4]")"},
      {"[groups]\na = []", 2, "empty", "node[1-4,7]"},
      {"[groups]\n'a b' = 'n'", 2, "cannot name a group", "letters"},
      {"[groups]\na = 'n[4-1]'", 2, "backwards", "1-4"},
      {"[groups]\na = '@fsat'\nfast = 'n'", 2, "no group @fsat", "@fast"},
      {"[groups]\na = '@b'\nb = 'n,@c'\nc = '@b'", 3, "@b -> @c -> @b", "remove"},
  };
  for (const auto& row : rows) {
    SCOPED_TRACE(row.text.substr(0, 80));
    const std::string error = error_of([&] { (void)parse(row.text); });
    const size_t split_at = std::min(error.find("fix:"), error.size());
    EXPECT_THAT(error.substr(0, split_at),
                AllOf(StartsWith(fmt::format("beo.toml:{}: ", row.line)), HasSubstr(row.cause)));
    EXPECT_THAT(error.substr(split_at), HasSubstr(row.fix));
    EXPECT_LE(std::ranges::count(error, '\n'), 2);
  }
}

TEST(Config, EachKeyHasAValidExampleAndIsDocumented) {
  const std::string sample = project_file("conf/beo.toml");
  const std::string manual = project_file("docs/configuration.md");
  for (const auto& key : config_keys()) {
    EXPECT_NO_THROW((void)parse(fmt::format("{}.{} = {}", key.section, key.name, key.example)));
    EXPECT_THAT(sample, HasSubstr(fmt::format("\n#{} = ", key.name)));
    EXPECT_THAT(manual, HasSubstr(fmt::format("`{}.{}`", key.section, key.name)));
  }
}

TEST(Config, ANewKeyTakesNoNameFromTheGroups) {
  EXPECT_EQ(parse("[groups]\naddress = 'a'").groups.size(), 1);
}

TEST(Config, TheSampleShowsTheDefaults) {
  const std::string sample = project_file("conf/beo.toml");
  EXPECT_EQ(parse(sample), parse(""));
  std::string uncommented;
  for (const auto line : split(sample, '\n')) {
    const bool is_setting = line.size() > 1 && line[0] == '#' && line[1] != ' ';
    uncommented += fmt::format("{}\n", line.substr(is_setting ? 1 : 0));
  }
  EXPECT_EQ(parse(uncommented), (Config{.path = "beo.toml", .share_paths = {"/mirror"}}));
}

class LoadConfig : public ::testing::Test {
 protected:
  void SetUp() override {
    for (const char* name : {"BEO_CONFIG", "XDG_CONFIG_HOME", "HOME"}) {
      saved_[name] = variable(name).value_or("");
      unsetenv(name);
    }
  }
  void TearDown() override {
    for (const auto& [name, value] : saved_) setenv(name.c_str(), value.c_str(), 1);
  }

  testing::Scratch scratch_;
  std::map<std::string, std::string> saved_;
};

TEST_F(LoadConfig, TakesTheMostSpecificFile) {
  setenv("HOME", scratch_.path().c_str(), 1);
  EXPECT_EQ(load_config().path, file_exists("/etc/beo/beo.toml") ? "/etc/beo/beo.toml" : "");
  scratch_.write(".config/beo/beo.toml", "network.port = 1");
  EXPECT_EQ(load_config().port, 1);
  scratch_.write("xdg/beo/beo.toml", "network.port = 2");
  setenv("XDG_CONFIG_HOME", (scratch_.path() / "xdg").c_str(), 1);
  EXPECT_EQ(load_config().port, 2);
  const std::string named = scratch_.write("named.toml", "network.port = 3");
  setenv("BEO_CONFIG", named.c_str(), 1);
  EXPECT_EQ(load_config().port, 3);
  EXPECT_EQ(load_config().path, named);
}

TEST_F(LoadConfig, RefusesANamedFileThatIsNone) {
  const auto error_loading = [](const std::string& path) {
    setenv("BEO_CONFIG", path.c_str(), 1);
    return error_of([] { (void)load_config(); });
  };
  EXPECT_THAT(error_loading(scratch_.path() / "absent"), HasSubstr("does not exist"));
  EXPECT_THAT(error_loading(scratch_.path()), HasSubstr("Is a directory"));
  EXPECT_THAT(error_loading(scratch_.write("a.out", "\177ELF\2\1")), HasSubstr("not a text file"));
}

}  // namespace
}  // namespace beo
