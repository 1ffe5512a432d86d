#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "lib/base/text.h"
#include "lib/hosts/hostlist.h"
#include "lib/hosts/machinefile.h"
#include "tests/unit/scratch.h"

namespace beo {
namespace {

using namespace std::string_literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using testing::error_of;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;
using ::testing::UnorderedElementsAreArray;

TEST(ExpandHosts, ExpandsEachForm) {
  const Groups groups = {{"fast", {"b", "a"}}};
  const std::pair<const char*, const char*> rows[] = {
      {"node[1-4,7],gpu1", "node1 node2 node3 node4 node7 gpu1"},
      {"r[1-2]n[01-02]", "r1n01 r1n02 r2n01 r2n02"},
      {"n[08-10],m[9-10],k[0-1]", "n08 n09 n10 m9 m10 k0 k1"},
      {"c,@fast,a,c", "c b a"},
      {"alice@n[1-2].lan", "alice@n1.lan alice@n2.lan"},
      {"10.0.0.[2-3]", "10.0.0.2 10.0.0.3"},
      {" a, n[1, 3] ,", "a n1 n3"},
      {"fe80::1%eth0,[::1]", "fe80::1%eth0 ::1"},
      {"n[9223372036854775807]", "n9223372036854775807"},
  };
  for (const auto& [list, hosts] : rows) EXPECT_EQ(join(expand_hosts(list, groups), " "), hosts);
  EXPECT_EQ(expand_hosts("n[1-65536]").size(), max_hosts);
}

TEST(ExpandHosts, SaysWhatIsWrong) {
  const std::pair<std::string, const char*> rows[] = {
      {"", "empty"},
      {"n[1-4", "brackets do not match"},
      {"n1-4]", "brackets do not match"},
      {"n[]", "brackets are empty"},
      {"n[[1]]", "not a number"},
      {"n[a-c]", "not a number"},
      {"n[1,]", "not a number"},
      {"n[0--0]", "not a number"},
      {"n[4-1]", "write 1-4"},
      {"n[1-03]", "write 01-03"},
      {"n[1-999999999]", "more than 65536 hosts"},
      {"n[0-9223372036854775807]", "more than 65536 hosts"},
      {"r[1-300]n[1-300]", "more than 65536 hosts"},
      {"a[1-40000],b[1-40000]", "more than 65536 hosts"},
      {"-oX", "dash"},
      {"alice@-oX", "dash"},
      {"a;b@n1", "not a user name"},
      {"alice@", "name is missing"},
      {"a b", "commas between hosts"},
      {"a:2", "no count or port"},
      {"a/b", "letters and digits"},
      {"..", "letters and digits"},
      {"a\x01", "letters and digits"},
      {"::1\0x"s, "is not a host"},
      {std::string(300, 'a'), "too long"},
      {"@fsat", "write @fast"},
      {"@other", "[groups]"},
  };
  for (const auto& row : rows) {
    EXPECT_THAT(error_of([&] { (void)expand_hosts(row.first, {{"fast", {"a"}}}); }),
                HasSubstr(row.second))
        << row.first;
  }
}

TEST(FoldHosts, GivesTheShortForm) {
  EXPECT_EQ(fold_hosts({"node7", "node2", "gpu1", "node1", "node4", "node3", "node2"}),
            "gpu1,node[1-4,7]");
  EXPECT_EQ(fold_hosts({"n09", "n10", "n08", "n"}), "n,n[08-10]");
  EXPECT_EQ(fold_hosts({"n9", "n10"}), "n[9-10]");
  EXPECT_EQ(fold_hosts({"n1-ib0", "n2-ib0"}), "n[1-2]-ib0");
  EXPECT_EQ(fold_hosts({}), "");
}

std::vector<std::string> random_names(std::mt19937& random) {
  const char* const pieces[] = {"0", "1", "2", "9", "09", "10", "-a", ".", "99999999999999999999"};
  std::vector<std::string> names;
  while (names.size() < 30) {
    std::string name = "n";
    for (auto count = random() % 4; count > 0; --count)
      name += pieces[random() % std::size(pieces)];
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

TEST(FoldHosts, RoundTrips) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    const auto names = random_names(random);
    ASSERT_THAT(expand_hosts(fold_hosts(names)), UnorderedElementsAreArray(names));
  }
}

TEST(NaturalLess, IsAStrictTotalOrderThatReadsNumbers) {
  EXPECT_TRUE(natural_less("node2", "node10"));
  EXPECT_TRUE(natural_less("r2n10", "r10n2"));
  std::mt19937 random(2);
  for (int round = 0; round < 50; ++round) {
    auto names = random_names(random);
    std::ranges::sort(names, natural_less);
    for (size_t i = 0; i < names.size(); ++i) {
      for (size_t j = 0; j < names.size(); ++j) {
        ASSERT_EQ(natural_less(names[i], names[j]), i < j) << names[i] << " " << names[j];
      }
    }
  }
}

// "host*slots" for each entry, with a "?" if it has no count, and then its settings.
std::string digest(const Machinefile& file) {
  std::vector<std::string> entries;
  for (const auto& entry : file.entries) {
    std::string text = fmt::format("{}*{}{}", entry.host, entry.slots, entry.counted ? "" : "?");
    if (entry.max_slots) text += fmt::format(" max={}", *entry.max_slots);
    if (!entry.user.empty()) text += " user=" + entry.user;
    if (entry.port) text += fmt::format(" port={}", *entry.port);
    if (!entry.binding.empty()) text += " binding=" + entry.binding;
    entries.push_back(text);
  }
  return join(entries, "; ");
}

TEST(Machinefile, ReadsEachForm) {
  struct Row {
    std::string text;
    const char* entries;
    const char* warning = nullptr;
  };
  const Row rows[] = {
      {"node1", "node1*1?"},
      {"node1:4", "node1*4"},
      {"10.0.0.2:4", "10.0.0.2*4"},
      {"node1 slots=4", "node1*4"},
      {"node1 slots = 4", "node1*4"},
      {"node1 slots=2 max_slots=4", "node1*2 max=4"},
      {"node1 slots=2 max-slots=4", "node1*2 max=4"},
      {"node1 max_slots=4", "node1*4 max=4"},
      {"a cpu=2 slots-max=3\nb count= 2 max_cpu =3", "a*2 max=3; b*2 max=3"},
      {"10.0.0.2: slots=2", "10.0.0.2*2", "hosts:1: the colon"},
      {"node1:4  # note", "node1*4"},
      {"# note\n\n \t\nnode1", "node1*1?"},
      {"a // note\n/* b\nc */ d /* e */ slots=2 # /*", "a*1?; d*2"},
      {"a:2\r\nb:3\r\n", "a*2; b*3"},
      {"a:2\rb:3\r", "a*2; b*3"},
      {"\tnode1\tslots=4\t", "node1*4"},
      {"node1\xc2\xa0slots=4", "node1*4"},
      {"\xef\xbb\xbfnode1:4", "node1*4"},
      {"\xff\xfen\0:\0002\0\r\0\n\0#\0\x3d\xd8\0\xde"s, "n*2"},
      {"\xfe\xff\0n\0:\0002"s, "n*2"},
      {"node1\nnode1\nnode2", "node1*2; node2*1?"},
      {"node1\nnode2\nnode1", "node1*2; node2*1?", "hosts:3: the lines of node1"},
      {"n1\nn2\nn1\nn2\nn1\nn2", "n1*3; n2*3", "rank order changed"},
      {"node1:2\nnode1:2", "node1*4"},
      {"node1:4 binding=user:0,1,2,3", "node1*4 binding=user:0,1,2,3"},
      {"node1 binding=core:2", "node1*1? binding=core:2"},
      {"node1 user=alice", "node1*1? user=alice"},
      {"node1 username=alice", "node1*1? user=alice"},
      {"alice@node1", "node1*1? user=alice"},
      {"alice@node1:2\nnode1", "node1*3 user=alice"},
      {"node1:2 ifhn=node1-eth", "node1*2", "subnet"},
      {"node1 port=2222", "node1*1? port=2222"},
      {"node1.local", "node1.local*1?"},
      {"localhost\nnode1", "localhost*1?; node1*1?"},
      {"fe80::1", "fe80::1*1?"},
      {"2001:db8::5", "2001:db8::5*1?"},
      {"[2001:db8::5]:4", "2001:db8::5*4"},
      {"bob@2001:db8::5 slots=2", "2001:db8::5*2 user=bob"},
      {"node[1-4]", "node1*1?; node2*1?; node3*1?; node4*1?"},
      {"n[1, 3]:2", "n1*2; n3*2"},
  };
  for (const auto& row : rows) {
    SCOPED_TRACE(row.text);
    const Machinefile file = parse_machinefile(row.text, "hosts");
    EXPECT_EQ(digest(file), row.entries);
    if (row.warning == nullptr) {
      EXPECT_THAT(file.warnings, IsEmpty());
    } else {
      EXPECT_THAT(file.warnings, ElementsAre(HasSubstr(row.warning)));
    }
  }
}

TEST(Machinefile, NamesTheLineAndCorrectsIt) {
  const std::array<const char*, 3> rows[] = {
      {"node1 slots=4 max-slots=2", "below the 4 slots", "node1 slots=4 max_slots=4"},
      {"node1:4 slots=2", "two counts", "write  node1:4"},
      {"node1:0", "'0' is not a count", "remove the line"},
      {"node1:four", "'four' is not a count", "write  node1:4"},
      {"node1:8x", "'8x' is not a count", "write  node1:8"},
      {"node1:8:x", "'8:x' is not a count", "write  node1:8"},
      {"node1:99999999999", "not a count", "write  node1:4"},
      {"node1 slots=", "not a count", "write  node1 slots=4"},
      {"node1 4", "colon", "write  node1:4"},
      {"node1: 4", "colon", "write  node1:4"},
      {"node1 : 4 user=al", "colon", "write  node1:4 user=al"},
      {"node1,4", "colon", "write  node1:4"},
      {"10.0.0.2 node1", "looks like /etc/hosts", "write  node1"},
      {"node1,node2", "more than one host", "one per line"},
      {"node1:2,node2:2", "more than one host", "one per line"},
      {"node1, node2", "more than one host", "one per line"},
      {"node1 node2", "more than one host", "one per line"},
      {"-oX", "dash", ""},
      {"node1 slot=4", "'slot' is none of the keys", "write  node1 slots=4"},
      {"node1 slots 4", "needs an =", "write  node1 slots=4"},
      {"node1 slots:4", "needs an =", "write  node1 slots=4"},
      {"node1 port=1 port=2", "port twice", "write  node1 port=1"},
      {"node1 port=70000", "not a port", "write  node1 port=22"},
      {"node1 user=-oX", "not a user name", "user=NAME"},
      {"al@node1 user=bo", "two users", "write  al@node1"},
      {"node1 binding=user:0,x", "in the binding", "user:0,1+2,4-5"},
      {"slots=4", "does not start with a host", "node1:4"},
      {":4", "does not start with a host", "node1:4"},
      {"rank 0=node1 slot=1", "rankfile", "node1:4"},
      {"^node1", "not supported", "name only"},
      {"/* node1", "never ends", "*/"},
      {"first user=bo", "already has another user", "line 1"},
      {"first:2", "add up to 3 slots", "first slots=3 max_slots=3"},
      {"n[1-9]:999999", "1000000 slots", "counts"},
  };
  for (const auto& [line, cause, fix] : rows) {
    const std::string text = "al@first slots=1 max_slots=2\r\n\r\n"s + line + "\r\n";
    const std::string error = error_of([&] { (void)parse_machinefile(text, "hosts"); });
    const size_t split_at = std::min(error.find("fix:"), error.size());
    EXPECT_THAT(error.substr(0, split_at), AllOf(StartsWith("hosts:3: "), HasSubstr(cause)))
        << line;
    EXPECT_THAT(error.substr(split_at), HasSubstr(fix)) << line;
  }
}

TEST(Machinefile, RefusesWhatIsNone) {
  const testing::Scratch scratch;
  const auto error_reading = [](const std::string& path) {
    return error_of([&] { (void)read_machinefile(path); });
  };
  EXPECT_THAT(error_reading(scratch.write("empty", "")), HasSubstr("empty names no hosts"));
  EXPECT_THAT(error_reading(scratch.write("notes", "# a\n")), HasSubstr("names no hosts"));
  EXPECT_THAT(error_reading(scratch.write("a.out", "\177ELF\2\1\1\0\0"s)),
              HasSubstr("a.out is not a text file"));
  EXPECT_THAT(error_reading(scratch.write("bare", "n\0:\0002\0"s)), HasSubstr("byte-order mark"));
  EXPECT_THAT(error_reading(scratch.write("cut", "\xff\xfen\0:"s)), HasSubstr("broken UTF-16"));
  EXPECT_THAT(error_reading(scratch.path()), HasSubstr("Is a directory"));
  EXPECT_THAT(error_reading(scratch.path() / "absent"), HasSubstr("No such file"));
}

TEST(Machinefile, RemembersWhereAHostFirstAppears) {
  const testing::Scratch scratch;
  const auto file = read_machinefile(scratch.write("hosts", "# x\na\n\nb\nb\n"));
  ASSERT_EQ(file.entries.size(), 2);
  EXPECT_EQ(file.entries[0].line, 2);
  EXPECT_EQ(file.entries[1].line, 4);
}

TEST(Machinefile, WritesBothDialectsWithoutEmptyHosts) {
  const std::vector<HostSlots> hosts = {{"a", 4}, {"idle", 0}, {"10.0.0.2", 1}};
  EXPECT_EQ(write_machinefile(hosts, Dialect::mpich), "a:4\n10.0.0.2:1\n");
  EXPECT_EQ(write_machinefile(hosts, Dialect::openmpi), "a slots=4\n10.0.0.2 slots=1\n");
  EXPECT_THROW((void)write_machinefile({{"::1", 2}}, Dialect::mpich), Error);
}

TEST(UserBinding, GivesTheCpusOfEachRank) {
  using Ranks = std::vector<std::vector<int>>;
  EXPECT_EQ(parse_user_binding("user:0,1+2,4-5"), (Ranks{{0}, {1, 2}, {4, 5}}));
  EXPECT_EQ(parse_user_binding("user:8+0-1x2,3"), (Ranks{{0, 1, 8}, {0, 1, 8}, {3}}));
  EXPECT_THAT(parse_user_binding("core:2"), IsEmpty());
  for (const char* wrong : {"user:", "user:0,", "user:a", "user:3-1", "user:-1", "user:1+",
                            "user:0x0", "user:0-999999999", "user:0-8000x8000"}) {
    EXPECT_THROW((void)parse_user_binding(wrong), Error) << wrong;
  }
}

}  // namespace
}  // namespace beo
