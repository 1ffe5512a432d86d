// Files from other editors, and names that need quoting.
#include "lib/base/text.h"
#include "tests/cluster/harness/clusters.h"

namespace beo::testing {
namespace {

// Each bit of `habits` is one.
std::string as_saved(std::string_view clean, int habits) {
  std::string text = (habits & 1) != 0 ? "\xef\xbb\xbf" : "";
  if ((habits & 2) != 0) clean.remove_suffix(1);
  for (const char letter : clean) {
    if (letter == '\n' && (habits & 4) != 0) text += " \t ";
    if (letter == '\n' && (habits & 8) != 0) text += '\r';
    text += letter == ' ' && (habits & 16) != 0 ? '\t' : letter;
  }
  return text;
}

using Editors = Local;

TEST_F(Editors, TheirHabitsChangeNothingInAMachinefileOrTheConfiguration) {
  for (int habits = 0; habits < 32; ++habits) {
    write("hosts", as_saved("local3:1 # first\n\nlocal1 slots=2\n", habits));
    write("beo.toml",
          as_saved("[groups]\n# mine\ntwo = [\n \"local2\",\n]\nall = \"@two\"\n", habits));
    EXPECT_THAT(sh("beoctl run --dry-run -f hosts true | grep '^local.:' | cut -d: -f1,2; "
                   "BEO_CONFIG=beo.toml beoctl run -np 1 -w @all printenv BEO_NODE"),
                Prints("local3:1\nlocal1:2\nlocal2\n"))
        << habits;
  }
}

using Names = Testbed;

TEST_F(Names, WithBlanksQuotesAndOtherLettersWorkEverywhere) {
  const std::string odd = "Zoë's \"big\" $run; 計算";
  const std::string setting =
      "N=" + shell_quote(odd) +
      R"(; export PATH="$HOME/$N install/bin:$PATH" BEO_CONFIG="$HOME/$N.toml" )"
      R"(BEO_STATE_DIR="/var/tmp/$N"; mkdir -p "$N"; cd "$N"; )";
  const auto there = [&](const std::string& command) { return sh(setting + command); };
  ASSERT_THAT(
      there(
          R"(cp -rL /opt/beo "$HOME/$N install" && cp ../ring "$N" && )"
          R"(printf '[share]\npaths = ["/mirror", """%s"""]\n' "$PWD" >"$BEO_CONFIG" && )"
          R"(printf 'node1:1\nnode2:1\n' >"$N.hosts" && hash -r && beoctl node add -f "$N.hosts")"),
      Succeeds());
  EXPECT_THAT(there(R"(beoctl run -f "$N.hosts" -J "$N" -o "$N.%j" "./$N" | wc -l; wc -l <"$N.1")"),
              Prints("2\n2\n"));
  EXPECT_THAT(there(R"(beoctl rerun "$N" | wc -l; beoctl logs "$N" | wc -l)"), Prints("2\n2\n"));
  EXPECT_THAT(there("beoctl jobs -a"), Prints(HasSubstr(odd)));
  EXPECT_THAT(there("beoctl top --once --jobs --width 200"), Prints(HasSubstr("Zoë's")));
  EXPECT_EQ(json(setting + "beoctl show --json")["directory"], "/mirror/breca/work/" + odd);
  EXPECT_THAT(
      there(
          R"(mpicc.openmpi ../ring.c -o "$N 2" && beoctl run -f "$N.hosts" "./$N 2" | grep -c ' of 2 ')"),
      Prints("2\n"));
  EXPECT_THAT(
      there(R"(beoctl run -w node1 -e "V=$N" -D "$PWD" sh -c 'echo "$V|$1|${PWD##*/}"' - "$N")"),
      Prints(odd + "|" + odd + "|" + odd + "\n"));
  EXPECT_THAT(
      there(
          R"(printf '#!/bin/sh\nmpirun "./$1" && beoctl run "./$1"\n' >"$N.sh"; chmod +x "$N.sh"; )"
          R"(beoctl run --script -f "$N.hosts" "./$N.sh" "$N" | grep -c ' of 2 ')"),
      Prints("4\n"));
  EXPECT_THAT(
      there(
          R"(beoctl cp -x head "$N.hosts" "/tmp/$N/" >&2 && beoctl exec -x head -D "/tmp/$N" ls >&2 && )"
          R"(beoctl cp --gather -x head "/tmp/$N/$N.hosts" "$N back" >&2 && ls "$N back/node2")"),
      Prints(odd + ".hosts\n"));
  EXPECT_THAT(there(R"(beoctl machinefile -o "$N.out" && beoctl mirror check --deep "$PWD")"),
              Succeeds());
  EXPECT_THAT(there("beoctl doctor"), Succeeds());
  EXPECT_THAT(there("beoctl metrics"), Prints(HasSubstr("Zoë's \\\"big\\\" $run; 計算\"} 1")));
  EXPECT_THAT(there(R"(beoctl run -np 1 -w node1 "./$N gone")"),
              Fails(127, HasSubstr(odd + " gone")));
  EXPECT_THAT(there("beoctl down && beoctl up && beoctl node upgrade && beoctl node rm node1 node2 "
                    "&& beoctl down"),
              Succeeds());
}

}  // namespace
}  // namespace beo::testing
