// What helps a user to find their way: help, man pages, suggestions, and completion in real shells.
#include "tests/cluster/harness/clusters.h"
#include "tests/cluster/harness/run_folder.h"

namespace beo::testing {
namespace {

using Help = Practice;

TEST_F(Help, EachCommandHasAnExampleAndACleanManPage) {
  const auto names = lines(
      sh("beoctl --help | sed -n '/^Commands/,/^$/s/^  \\(.\\{14\\}\\).*/\\1/p' | sed 's/ *$//'")
          .out);
  ASSERT_THAT(names, ::testing::IsSupersetOf({"run", "node upgrade", "metrics"}));
  for (std::string name : names) {
    EXPECT_THAT(sh("beoctl " + name + " --help | sed '1,/^Example:/d'"),
                Prints(HasSubstr("beoctl " + name)));
    std::ranges::replace(name, ' ', '-');
    const Result page = sh("man --warnings beoctl-" + name);
    EXPECT_THAT(page, Prints(HasSubstr("EXAMPLE")));
    EXPECT_EQ(page.err, "");
  }
  EXPECT_THAT(sh("man --warnings beoctl-run 2>&1"), Prints(HasSubstr("-np, -n N")));
  const Result others = sh("man --warnings beoctl beo.toml");
  EXPECT_THAT(others,
              Prints(AllOf(HasSubstr("beoctl-node-add(1)"), HasSubstr("#down_after = \"5s\""))));
  EXPECT_EQ(others.err, "");
  EXPECT_THAT(processes(), IsEmpty());
}

using Slips = Local;

TEST_F(Slips, GetASuggestion) {
  for (const auto& [typed, meant] : {std::pair("jbos", "'jobs'"),
                                     {"node ad", "'node add'"},
                                     {"drain", "'node drain'"},
                                     {"squeue", "'jobs'"},
                                     {"nodes add local1", "'node add'"},
                                     {"run --tag-output true", "-l?"},
                                     {"mirorr check", "'mirror'"},
                                     {"--verison", "'--version'"},
                                     {"run --aray 1 true", "--array"},
                                     {"nodes locla2", "local2"},
                                     {"topo local02", "local2"},
                                     {"run -w loca3 true", "local3"},
                                     {"exec -x lcoal1 true", "local1"}})
    EXPECT_THAT(sh(std::string("beoctl ") + typed).err,
                HasSubstr(std::string("did you mean ") + meant));
  EXPECT_THAT(sh("beoctl nodes local7"), Fails(1, Not(HasSubstr("did you mean"))));
}

class Completion : public Local, public ::testing::WithParamInterface<const char*> {};

TEST_P(Completion, KnowsCommandsFlagsNodesJobsAndFiles) {
  write("../.config/beo/beo.toml", "[groups]\nfast = 'local[1-2]'\n");
  ASSERT_THAT(sh("beoctl run -np 1 -J 'long run' true && mkdir results && touch 'my hosts'"),
              Succeeds());
  // Ctrl-T shows the line as the shell would read it, and clears it.
  write("../.bashrc", ". " + prefix() + R"(/share/bash-completion/completions/beoctl
show() { eval "set -- $READLINE_LINE"; local IFS='|'; echo "<$*>"; READLINE_LINE=; }
bind -x '"\C-t": show'; PS1='ready> '
)");
  write("../.zshrc", "fpath=(" + prefix() + R"(/share/zsh/site-functions $fpath)
autoload -U compinit; compinit -u -D; unset zle_bracketed_paste
show() { eval "set -- $BUFFER"; zle -I; print -r -- "<${(j:|:)@}>"; BUFFER=; }
zle -N show; bindkey -e; bindkey '^T' show; PS1='ready> '
)");
  Process shell = start_on_terminal(std::string("exec ") + GetParam() + " -i", {24, 200});
  ASSERT_TRUE(shell.await_output("ready> "));
  for (const auto& [typed, line] : {std::pair("doc\t", "doctor"),
                                    {"node res\tlocal3", "node|resume|local3"},
                                    {"run --overs\t", "run|--oversubscribe"},
                                    {"run --bind n\t", "run|--bind|none"},
                                    {"run -w local1,l\t2", "run|-w|local1,local2"},
                                    {"exec -x @f\t", "exec|-x|@fast"},
                                    {"top --node=l\t3", "top|--node=local3"},
                                    {"logs lo\t", "logs|long run"},
                                    {"show 'lo\t", "show|long run"},
                                    {"kill la\t-s USR\t1", "kill|last|-s|USR1"},
                                    {"run -f my\t", "run|-f|my hosts"},
                                    {"run -np 2 ./eas\t", "run|-np|2|./easgd"},
                                    {"run hostnam\t", "run|hostname"},
                                    {"run cat my\t", "run|cat|my hosts"}}) {
    shell.write(std::string("beoctl ") + typed + "\x14");
    ASSERT_TRUE(shell.await_output(std::string("<beoctl|") + line + ">"));
  }
  ASSERT_THAT(sh("beoctl down"), Succeeds());
  shell.write("beoctl nodes loc\t\x14");
  ASSERT_TRUE(shell.await_output("<beoctl|nodes|loc>"));
  EXPECT_THAT(sh("beoctl status"), Exits(1));
}

INSTANTIATE_TEST_SUITE_P(In, Completion, ::testing::Values("bash", "zsh"));

}  // namespace
}  // namespace beo::testing
