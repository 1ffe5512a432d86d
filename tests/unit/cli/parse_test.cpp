#include "cli/flags/parse.h"

#include <gmock/gmock.h>

#include "tests/unit/scratch.h"

namespace beo::cli {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Arguments run_with(const std::vector<std::string>& words) {
  return parse(run_command(), words).value();
}

std::string error_with(const std::vector<std::string>& words) {
  return beo::testing::error_of([&] { run_with(words); });
}

TEST(Parse, ReadsMpirunsSpellingsAndClusters) {
  const Arguments arguments =
      run_with({"-np", "4", "-wdir", "/a", "-hosts=n1", "-dl", "-c2", "--ppn", "3", "x"});
  EXPECT_EQ(arguments.text("-np"), "4");
  EXPECT_EQ(arguments.text("-D"), "/a");
  EXPECT_EQ(arguments.text("-w"), "n1");
  EXPECT_EQ(arguments.text("-c"), "2");
  EXPECT_EQ(arguments.text("-ppn"), "3");
  EXPECT_TRUE(arguments.has("-d") && arguments.has("-l"));
}

TEST(Parse, FlagsEndAtTheProgram) {
  EXPECT_THAT(run_with({"-n", "1", "x", "-n", "2", "--", "", "--help"}).operands,
              ElementsAre("x", "-n", "2", "--", "", "--help"));
  EXPECT_THAT(run_with({"--", "-x"}).operands, ElementsAre("-x"));
}

TEST(Parse, OtherCommandsTakeFlagsAnywhere) {
  const std::vector<std::string> words{"7", "-s", "USR1"};
  EXPECT_EQ(parse(kill_command(), words)->text("-s"), "USR1");
}

TEST(Parse, ValuesAreKeptAsTyped) {
  const Arguments arguments =
      run_with({"-J", "[a,b]", "-e", "A=1,2", "-e", "B=-l", "-D", "-l", "x"});
  EXPECT_EQ(arguments.text("-J"), "[a,b]");
  EXPECT_THAT(arguments.all("-e"), ElementsAre("A=1,2", "B=-l"));
  EXPECT_EQ(arguments.text("-D"), "-l");
}

TEST(Parse, ASlipIsNotReadAsSomethingElse) {
  EXPECT_THAT(error_with({"-wdri", "/a", "x"}), HasSubstr("did you mean -wdir"));
  EXPECT_THAT(error_with({"-hostfle", "f", "x"}), HasSubstr("did you mean -hostfile"));
  EXPECT_THAT(error_with({"--pty=no", "x"}), HasSubstr("takes no value"));
  EXPECT_THAT(error_with({"-np"}), HasSubstr("-np needs a value"));
}

}  // namespace
}  // namespace beo::cli
