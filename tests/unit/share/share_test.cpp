#include <gmock/gmock.h>
#include <sys/stat.h>

#include "lib/diagnosis/findings/clocks.h"
#include "lib/share/judge.h"
#include "lib/share/token.h"
#include "lib/share/tree_diff.h"
#include "lib/share/tree_walk.h"
#include "lib/wire/node_facts.h"
#include "tests/unit/scratch.h"

namespace beo {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using testing::Scratch;

std::vector<std::string> messages_of(const Findings& findings) {
  const wire::Findings folded = findings.folded();
  std::vector<std::string> messages;
  for (const auto& it : folded.findings()) messages.push_back(it.message());
  return messages;
}

// A real round on a folder, into which the test then writes a fault that is hard to come by.
std::string verdict_with(const std::function<void(ShareEvidence&, VisitEvidence&)>& fault) {
  const Scratch share;
  ShareEvidence evidence{share.path(), "head"};
  {
    const PlantedToken token(share.path());
    evidence.planted = token.report();
    evidence.visits["node"].visited = visit_token(token.report().token());
    evidence.visits["node"].lock.emplace().set_failure(EAGAIN);
    evidence.collected = token.collect();
  }
  EXPECT_THAT(list_folder(share.path()), IsEmpty());
  evidence.planted->mutable_look()->clear_bytes();
  fault(evidence, evidence.visits["node"]);
  Findings findings;
  std::string text = wire::word_for(judge_share(evidence, findings)["node"].state());
  for (const std::string& message : messages_of(findings)) text += " | " + message;
  return text;
}

TEST(Judge, TellsRareFaultsApart) {
  EXPECT_EQ(verdict_with([](auto&, auto&) {}), "ok");
  EXPECT_THAT(verdict_with([](auto&, auto& visit) { visit.visited->set_write_failure(EDQUOT); }),
              ::testing::ContainsRegex("^full.*quota"));
  EXPECT_THAT(verdict_with([](auto&, auto& visit) { visit.lock->set_failure(ENOLCK); }),
              ::testing::ContainsRegex("^ok.*locks do not work"));
  EXPECT_THAT(verdict_with([](auto&, auto& visit) { visit.lock.reset(); }),
              HasSubstr("asking for one hangs"));
  EXPECT_THAT(verdict_with([](auto& all, auto&) { all.collected->Clear(); }),
              HasSubstr("never reaches the head"));
  EXPECT_THAT(verdict_with([](auto& all, auto& visit) {
                all.planted->mutable_look()->set_uid(0);
                visit.visited->mutable_look()->set_uid(0);
                visit.visited->set_read_failure(EACCES);
              }),
              ::testing::ContainsRegex("^denied.*NFS treats as nobody"));
}

TEST(Clocks, ASlowAnswerIsNoSkew) {
  EXPECT_EQ(distance_from(3000, 1000, 9000), 0);
  EXPECT_EQ(distance_from(200, 1000, 9000), -800);
  EXPECT_EQ(distance_from(9600, 1000, 9000), 600);
}

std::vector<std::string> differences(const Scratch& head, const Scratch& node) {
  TreeDiff diff("/t", {"head", "node"});
  std::array<TreeWalk, 2> walks{TreeWalk(head.path()), TreeWalk(node.path())};
  while (!diff.is_done()) {
    for (const size_t i : {0, 1}) {
      if (diff.wants_more(i)) diff.add(i, walks[i].next_part(true));
    }
  }
  Findings findings;
  diff.report(findings);
  return messages_of(findings);
}

TEST(TreeDiff, AMissingFolderIsOneDifferenceWhateverSortsBesideIt) {
  const Scratch head;
  const Scratch node;
  for (const char* name : {"a.b", "a b", "a0", "c/d", "c.e"}) {
    head.write(name, "x");
    node.write(name, "x");
  }
  head.write("a/deep/z", "x");
  EXPECT_THAT(differences(head, node), ElementsAre("/t/a is missing on node"));
}

TEST(TreeDiff, CountsWhatItDoesNotKeep) {
  const Scratch head;
  const Scratch node;
  for (size_t i = 0; i < TreeDiff::paths_kept + 2000; ++i)
    mkdir((node.path() / std::to_string(i)).c_str(), 0700);
  const auto messages = differences(head, node);
  ASSERT_EQ(messages.size(), TreeDiff::paths_kept + 1);
  EXPECT_THAT(messages.back(), HasSubstr("not listed: 2000"));
}

}  // namespace
}  // namespace beo
