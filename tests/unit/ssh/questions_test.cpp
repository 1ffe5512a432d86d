#include "lib/ssh/questions.h"

#include <gmock/gmock.h>

#include <deque>

namespace beo {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Questions : public ::testing::Test {
 protected:
  static SshTrouble refused(const std::string& account) {
    return {.kind = SshFailure::login_refused, .account = account, .takes_password = true};
  }

  std::deque<std::string> replies_;
  std::vector<std::string> asked_;
  SshAnswers answers_;
  SshQuestions questions_{answers_, [this](const std::string& question, bool) {
                            asked_.push_back(question);
                            std::string reply = replies_.at(0);
                            replies_.pop_front();
                            return std::optional(reply);
                          }};
};

TEST_F(Questions, ADeclinedKeyIsNotAcceptedOrAskedAboutAgain) {
  replies_ = {"", "secret"};
  const SshQuestions::Troubles troubles{{"a", {SshFailure::unknown_host_key, "SHA256:x"}},
                                        {"b", refused("ann")}};
  EXPECT_THAT(questions_.ask_about(troubles), ElementsAre("b"));
  EXPECT_THAT(answers_.accepted_keys, IsEmpty());
  EXPECT_THAT(questions_.ask_about({*troubles.begin()}), IsEmpty());
}

TEST_F(Questions, APasswordGoesToOneAccountAndGetsThreeTries) {
  replies_ = {"anns", "1", "2", "3"};
  EXPECT_THAT(questions_.ask_about(
                  {{"n10", refused("ann")}, {"n2", refused("ann")}, {"x", refused("bob")}}),
              ElementsAre("n2", "n10"));
  for (int tries = 0; tries < 3; ++tries)
    EXPECT_THAT(questions_.ask_about({{"x", refused("bob")}}), ElementsAre("x"));
  EXPECT_THAT(questions_.ask_about({{"x", refused("bob")}}), IsEmpty());
  EXPECT_EQ(asked_[1], "Password of bob on x: ");
}

TEST_F(Questions, SkippingThePassphraseLeadsToThePassword) {
  replies_ = {"", "secret"};
  EXPECT_THAT(
      questions_.ask_about({{"a", {.kind = SshFailure::needs_passphrase, .takes_password = true}}}),
      ElementsAre("a"));
  EXPECT_THAT(asked_, ElementsAre(HasSubstr("Passphrase"), HasSubstr("Password")));
  EXPECT_EQ(answers_.passwords[""], "secret");
}

TEST_F(Questions, SkippingOneAccountLeadsToTheNext) {
  replies_ = {"", "bobs"};
  EXPECT_THAT(questions_.ask_about({{"a", refused("ann")}, {"b", refused("bob")}}),
              ElementsAre("b"));
  EXPECT_THAT(answers_.passwords, ElementsAre(std::pair("bob", "bobs")));
}

}  // namespace
}  // namespace beo
