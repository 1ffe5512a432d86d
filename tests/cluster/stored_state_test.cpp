// What released versions have stored. The fixtures are never changed: see tests/fixtures/record.
#include "lib/base/os/files.h"
#include "tests/cluster/harness/clusters.h"

namespace beo::testing {
namespace {

// Later versions may add fields.
::testing::AssertionResult still_holds(const nlohmann::json& now, const nlohmann::json& then) {
  const nlohmann::json found = now.flatten();
  const nlohmann::json wanted = then.flatten();
  for (const auto& [path, value] : wanted.items()) {
    if (!found.contains(path) || found[path] != value)
      return ::testing::AssertionFailure() << path << " was " << value << ", in " << now;
  }
  return now.size() >= then.size() ? ::testing::AssertionSuccess() : ::testing::AssertionFailure();
}

class StoredState : public Testbed, public ::testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    Testbed::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    ASSERT_NO_FATAL_FAILURE(put_on_share(BEO_FIXTURES "/" + GetParam(), "fixture"));
    const std::string restore =
        "umask 077; cp -r --no-preserve=mode /mirror/fixture/$(hostname) /var/tmp/beo-$UID";
    ASSERT_THAT(sh(restore + " && install -D /mirror/fixture/beo.toml ~/.config/beo/beo.toml"),
                Succeeds());
    ASSERT_THAT(sh_on("node1", restore), Succeeds());
  }
};

TEST_P(StoredState, OpensWhole) {
  const auto recorded = [&](const std::string& name) {
    return sh("cat /mirror/fixture/" + name).out;
  };
  for (const char* job : {"1", "2", "3", "3.2", "4", "5", "6"}) {
    EXPECT_TRUE(
        still_holds(json(std::string("beoctl show --json ") + job),
                    nlohmann::json::parse(recorded(std::string("expected/") + job + ".json"))));
    EXPECT_THAT(sh(std::string("beoctl logs -l 2>&1 ") + job),
                Prints(recorded(std::string("expected/") + job + ".txt")));
  }
  EXPECT_TRUE(still_holds(json("beoctl nodes --json"),
                          nlohmann::json::parse(recorded("expected/nodes.json"))));
  EXPECT_THAT(sh("beoctl topo node1 --xml | cmp - /mirror/fixture/expected/node1.xml"), Succeeds());

  // The node's stored key still opens the link, and the job that was queued for it runs.
  ASSERT_THAT(sh("cp -r /opt/beo/libexec/beoctl/node ../programs"), Succeeds());
  const Process agent = start_on("node1", "exec ~/programs/beod agent /var/tmp/beo-$UID/agents/*");
  EXPECT_THAT(sh("beoctl node resume node1 >&2; beoctl wait 7 && beoctl logs 7"),
              Prints("kept on node1\n"));
  EXPECT_THAT(sh("beoctl rerun -d 2"), Prints("8\n"));
  EXPECT_THAT(sh("beoctl wait 8"), Exits(3));
}

TEST_P(StoredState, ANewerFormatIsRefusedAndLeftUntouched) {
  const std::string sums =
      "cd /var/tmp/beo-$UID/controller && find beo.db* jobs -type f | sort | xargs cksum";
  const Result before =
      sh("sqlite3 /var/tmp/beo-$UID/controller/beo.db 'PRAGMA user_version = 999' && " + sums);
  ASSERT_THAT(before, Succeeds());
  for (const char* command : {"up", "jobs -a", "node rm node1"})
    EXPECT_THAT(sh(std::string("beoctl ") + command), Fails(1, HasSubstr("has format 999")));
  EXPECT_THAT(sh(sums), Prints(before.out));
}

std::vector<std::string> fixtures() {
  std::vector<std::string> names = list_folder(BEO_FIXTURES);
  std::erase(names, "record");
  return names;
}

INSTANTIATE_TEST_SUITE_P(Of, StoredState, ::testing::ValuesIn(fixtures()));

}  // namespace
}  // namespace beo::testing
