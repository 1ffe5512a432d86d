// These talk to a real sshd, which a ProxyCommand starts for each connection: no port is opened.
#include "lib/ssh/session.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "lib/base/os/process.h"
#include "lib/ssh/keys.h"
#include "lib/system/account.h"
#include "tests/unit/scratch.h"

namespace beo {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;
using testing::error_of;
using ::testing::HasSubstr;

constexpr Millis ssh_patience{60'000};

class Ssh : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!file_exists("/usr/sbin/sshd")) GTEST_SKIP() << "openssh-server is not installed";
    if (geteuid() == 0) make_folders("/run/sshd");
    unsetenv("SSH_AUTH_SOCK");
    folder_.write("host_key", private_key_text(host_key_));
    folder_.write("id_ed25519", private_key_text(user_key_));
    folder_.write("id_ed25519.pub", public_key_text(user_key_));
    folder_.write("allowed", public_key_text(user_key_) + "\n");
    folder_.write("known_hosts", "[real.invalid]:2222 " + public_key_text(host_key_) + "\n");
    folder_.write("sshd_config", "HostKey " + path("host_key") + "\nAuthorizedKeysFile " +
                                     path("allowed") + "\nStrictModes no\nUsePAM no\n");
    use_proxy("/usr/sbin/sshd -i -f " + path("sshd_config"));
  }

  void use_proxy(const std::string& command, const std::string& more = "") const {
    folder_.write("config",
                  "Host box\nHostName real.invalid\nPort 2222\nStrictHostKeyChecking no\n"
                  "ProxyCommand " +
                      command + "\nUserKnownHostsFile " + path("known_hosts") + " " +
                      path("more_hosts") + "\n" + more);
  }
  void keygen(std::vector<std::string> words) const {
    words.insert(words.begin(), "ssh-keygen");
    ASSERT_EQ(wait_for(spawn({.program = "/usr/bin/ssh-keygen", .argv = words})), 0);
  }
  std::string path(const std::string& name) const { return folder_.path() / name; }
  SshSession log_in() const {
    return {{.host = "box", .ssh_folder = folder_.path()}, ssh_patience};
  }
  std::string login_error() const {
    return error_of([&] { log_in(); });
  }

  testing::Scratch folder_;
  SshKey host_key_ = generate_ed25519_key();
  SshKey user_key_ = generate_ed25519_key();
};

TEST_F(Ssh, CollectsBothStreamsAndTheStatus) {
  keygen({"-H", "-f", path("known_hosts")});
  SshSession session = log_in();
  const auto result = session.run("cat; echo oops >&2; exit 7", {"one ", "", "two"}, ssh_patience);
  EXPECT_THAT(result.out, EndsWith("one two"));
  EXPECT_THAT(result.err, EndsWith("oops\n"));
  EXPECT_EQ(result.status, 7);
  EXPECT_EQ(session.run("kill -9 $$", {}, ssh_patience).status, -1);
}

TEST_F(Ssh, MovesMoreThanAWindowBothWaysInManySessions) {
  const std::string bulk(6 << 20, 'x');
  std::vector<std::jthread> threads(4);
  for (auto& thread : threads) {
    thread = std::jthread([&] {
      const auto result = log_in().run("tee /dev/stderr | wc -c", {bulk}, ssh_patience);
      EXPECT_THAT(result.out, EndsWith("6291456\n"));
    });
  }
}

TEST_F(Ssh, EndsWithACommandThatReadsNoInput) {
  EXPECT_EQ(log_in().run("exit 3", {std::string(6 << 20, 'x')}, ssh_patience).status, 3);
}

TEST_F(Ssh, GivesUpOnSilence) {
  const std::string until_orphaned = "while kill -0 $PPID 2>/dev/null; do sleep 0.1; done";
  EXPECT_THAT(error_of([&] { (void)log_in().run(until_orphaned, {}, Millis(200)); }),
              HasSubstr("fell silent"));
  use_proxy("cat >/dev/null");
  EXPECT_THAT(error_of([&] { SshSession({.host = "box", .ssh_folder = path("")}, Millis(1)); }),
              HasSubstr("the server does not answer"));
}

TEST_F(Ssh, AcceptsNoStrangeHostKeyWhateverTheConfigurationSays) {
  folder_.write("known_hosts", "");
  EXPECT_THAT(login_error(), AllOf(HasSubstr("is not known"), HasSubstr(fingerprint(host_key_))));
  folder_.write("known_hosts", "[real.invalid]:2222 " + public_key_text(user_key_) + "\n");
  EXPECT_THAT(login_error(),
              AllOf(HasSubstr("has changed"), HasSubstr("ssh-keygen -R '[real.invalid]:2222'")));
}

TEST_F(Ssh, AKnownHostsFileMeansTheSameHoweverItWasSaved) {
  const auto forms = [](std::string key) {
    const std::string line = "[real.invalid]:2222 " + key;
    key[key.find(' ')] = '\t';
    return std::vector<std::string>{
        "[real.invalid]:2222\t" + key + "\n",
        line + "\r\n",
        "\xef\xbb\xbf" + line,
        "  other,[REAL.invalid]:2222   " + key + " a comment\n",
        "[*.invalid]:2222,!other " + key + "\n",
        "[real.invalid]:2222 ssh-rsa AAAAcut\n" + line + "\n",
        "|1|damaged ssh-rsa\n" + std::string(20'000, 'x') + "\n" + std::string(9, '\0') + line};
  };
  const auto accept_new = [&] {
    SshSession({.host = "box", .ssh_folder = folder_.path()}, ssh_patience,
               {.accepts_new_keys = true});
  };
  for (const std::string& text : forms(public_key_text(host_key_))) {
    folder_.write("known_hosts", text);
    EXPECT_EQ(login_error(), "(no error)") << text.substr(0, 200);
  }
  std::vector<std::string> changed = forms(public_key_text(user_key_));
  changed.emplace_back("[real.invalid]:2222 ssh-ed25519 AAAAC3NzaC1lZDI1");
  for (const std::string& text : changed) {
    folder_.write("known_hosts", text);
    EXPECT_THAT(error_of(accept_new), HasSubstr("has changed")) << text.substr(0, 200);
  }
  folder_.write("known_hosts", "# [real.invalid]:2222 " + public_key_text(user_key_));
  EXPECT_NO_THROW(accept_new());
  EXPECT_NO_THROW(log_in());
}

TEST_F(Ssh, AsksForATypeOfHostKeyThatIsKnown) {
  keygen({"-qt", "ecdsa", "-N", "", "-f", path("second")});
  use_proxy("/usr/sbin/sshd -i -f " + path("sshd_config") + " -h " + path("second"));
  folder_.write("known_hosts", "[real.invalid]:2222\t" + read_file(path("second.pub")));
  EXPECT_THAT(log_in().endpoint().host_key, HasSubstr("ecdsa"));
}

TEST_F(Ssh, TakesAnAliasWithAnUnderscoreAndTokensInTheNameOfAKey) {
  setenv("BEO_KEYS", folder_.path().c_str(), 1);
  folder_.write(
      "config",
      "Host my_box\nHostName real.invalid\nPort 2222\nIdentityFile ${BEO_KEYS}/%n-%h-%%d\n"
      "ProxyCommand /usr/sbin/sshd -i -f " +
          path("sshd_config") + "\nUserKnownHostsFile " + path("known_hosts"));
  remove_tree(path("id_ed25519.pub"));
  std::filesystem::rename(path("id_ed25519"), path("my_box-real.invalid-%d"));
  EXPECT_NO_THROW(SshSession({.host = "my_box", .ssh_folder = folder_.path()}, ssh_patience));
  EXPECT_EQ(expand_identity("%d/key", "box", {}), home_folder() + "/key");
}

TEST_F(Ssh, ReadsEveryKnownHostsFileAndHeedsARevocation) {
  use_proxy("/usr/sbin/sshd -i -f " + path("sshd_config"),
            "Match originalhost box,!other\nHostKeyAlias nickname\n");
  EXPECT_THAT(login_error(), HasSubstr("is not known"));
  folder_.write("more_hosts", "nickname " + public_key_text(host_key_));
  EXPECT_NO_THROW(log_in());
  folder_.write("known_hosts", "@revoked * " + public_key_text(host_key_));
  EXPECT_THAT(login_error(), HasSubstr("@revoked"));
}

TEST_F(Ssh, AnAgentFullOfOtherKeysDoesNotKeepTheRightOneOut) {
  const pid_t agent =
      spawn({.program = "/usr/bin/ssh-agent", .argv = {"ssh-agent", "-D", "-a", path("agent")}});
  const std::string fill =
      "until [ -S agent ]; do sleep 0.01; done; for i in 1 2 3 4 5 6 7; do "
      "ssh-keygen -qt ed25519 -N '' -f key$i && SSH_AUTH_SOCK=agent ssh-add key$i || exit; done";
  EXPECT_EQ(wait_for(spawn(
                {.program = "/bin/sh", .argv = {"sh", "-c", fill}, .directory = folder_.path()})),
            0);
  use_proxy("/usr/sbin/sshd -i -f " + path("sshd_config"), "IdentityAgent " + path("agent"));
  EXPECT_NO_THROW(log_in());
  folder_.write("allowed", read_file(path("key2.pub")));
  use_proxy("/usr/sbin/sshd -i -f " + path("sshd_config"),
            "IdentitiesOnly yes\nIdentityAgent " + path("agent"));
  EXPECT_NO_THROW(log_in());
  folder_.write("allowed", "");
  EXPECT_THAT(login_error(), HasSubstr("login refused"));
  kill(agent, SIGTERM);
  wait_for(agent);
}

TEST(SshSettings, JumpHostsAreWalkedInOrderAndPasswordsCanBeForbidden) {
  const SshSettings settings = parse_ssh_settings(
      "proxyjump a,b,ann@c:2\npreferredauthentications publickey,password\n"
      "userknownhostsfile /home/a b/one /two\n");
  EXPECT_EQ(settings.proxy_command, "exec ssh -J a,b -W '[%h]:%p' ssh://ann@c:2");
  EXPECT_TRUE(settings.allows_password);
  EXPECT_FALSE(settings.allows_questions);
  EXPECT_THAT(settings.known_hosts, ::testing::ElementsAre("/home/a b/one", "/two"));
}

TEST_F(Ssh, TellsALockedKeyFromARefusedOne) {
  keygen({"-p", "-N", "secret", "-f", path("id_ed25519")});
  EXPECT_THAT(login_error(), HasSubstr("needs a passphrase"));
  folder_.write("allowed", "");
  EXPECT_THAT(login_error(), HasSubstr("no SSH key was accepted"));
}

TEST_F(Ssh, QuotesAProxyThatFails) {
  use_proxy("echo no way to %n at %h:%p >&2");
  EXPECT_THAT(login_error(), HasSubstr("no way to box at real.invalid:2222"));
  EXPECT_THROW((void)expand_proxy_command("nc %h", "box", "a;b", 22, "ann"), SshError);
}

TEST_F(Ssh, ReturnsToAnEndpointWithAPinnedKeyAndNoFiles) {
  SshEndpoint endpoint = log_in().endpoint();
  for (const char* name : {"config", "known_hosts", "id_ed25519"}) remove_tree(path(name));
  const std::string key = private_key_text(user_key_);
  EXPECT_EQ(SshSession(endpoint, key, ssh_patience).run("true", {}, ssh_patience).status, 0);
  endpoint.host_key = public_key_text(user_key_);
  EXPECT_THAT(error_of([&] { SshSession(endpoint, key, ssh_patience); }), HasSubstr("has changed"));
}

TEST(SshFailures, NameTheAccountAndPortInTheFix) {
  EXPECT_EQ(connect_failure(ECONNREFUSED), SshFailure::refused);
  EXPECT_EQ(connect_failure(ETIMEDOUT), SshFailure::no_answer);
  EXPECT_EQ(connect_failure(EHOSTUNREACH), SshFailure::no_route);
  EXPECT_THAT(SshError({SshFailure::login_refused, "ann", "ann", 2222}).fix(),
              HasSubstr("ssh-copy-id -p 2222 ann@{host}"));
}

}  // namespace
}  // namespace beo
