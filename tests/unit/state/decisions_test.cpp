#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <thread>

#include "lib/install/reach.h"
#include "lib/install/revival_key.h"
#include "lib/state/places.h"
#include "lib/system/logind.h"
#include "tests/unit/scratch.h"

namespace beo {
namespace {

using ::testing::ElementsAre;
using testing::error_of;
using ::testing::HasSubstr;
using ::testing::Optional;
using testing::Scratch;

const std::string root_mount = "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n";

TEST(Mounts, SayWhyAPathIsUnfit) {
  const MountTable mounts("9 1 0:9 / /proc rw - proc proc rw\n" + root_mount +
                          "2 1 0:2 / /home rw shared:1 master:2 - autofs systemd-1 rw\n"
                          "3 2 0:3 / /home rw shared:3 - nfs4 head:/home rw\n"
                          "4 3 8:2 / /home/local\\040disk rw - xfs /dev/sda2 rw\n"
                          "5 1 0:5 / /var/tmp rw,nosuid,noexec - tmpfs tmpfs rw\n"
                          "6 1 0:6 / /far rw - fuse.sshfs far: rw\n"
                          "7 1 8:3 / /image ro - ext4 /dev/sda3 rw,errors=remount-ro\n"
                          "half a line\n");
  const auto why = [&](const std::string& path) {
    return unfit_for_state(path, mounts, {"/mirror/"}).value_or("fit");
  };
  EXPECT_EQ(why("/home/ann/beo"), "is on a network file system (nfs4)");
  EXPECT_EQ(why("/far/beo"), "is on a network file system (fuse.sshfs)");
  EXPECT_EQ(why("/home/local disk/beo"), "fit");
  EXPECT_EQ(why("/homes/beo"), "fit");
  EXPECT_EQ(why("/mirror/ann"), "is in the shared folder /mirror/");
  EXPECT_EQ(why("/mirrors/ann"), "fit");
  EXPECT_EQ(why("/var/tmp/beo"), "is on a file system mounted noexec");
  EXPECT_EQ(why("/image/beo"), "is on a read-only file system");
}

TEST(Mounts, SeeAnExportThroughABindMount) {
  const MountTable mounts(root_mount + "2 1 8:1 /home /export/users rw - ext4 /dev/sda1 rw\n");
  EXPECT_TRUE(mounts.lies_in("/home/ann", "/export/users"));
  EXPECT_FALSE(mounts.lies_in("/var/tmp", "/export/users"));
}

TEST(Exports, GiveTheirFolders) {
  EXPECT_THAT(parse_exports("# /old *(rw) \\\n/mirror *(rw,sync)\n\n  \"/my data\" a(ro) \\\n"
                            "  /not-a-path\n/big\\040disk\tb(rw)"),
              ElementsAre("/mirror", "/my data", "/big disk"));
}

class RootChoice : public ::testing::Test {
 protected:
  Places places(const std::string& more_mounts = "", const std::string& host = "head") const {
    return {{{home_root_, true}, {top_ + "/lib/1000"}, {spare_root_}},
            MountTable(root_mount + more_mounts),
            host};
  }
  std::string home_as(const std::string& root, const std::string& type) const {
    return "2 1 0:2 " + root + " " + top_ + "/home rw - " + type + " source rw\n";
  }

  Scratch scratch_;
  std::string top_ = std::filesystem::canonical(scratch_.path());
  std::string home_root_ = top_ + "/home/state/beo";
  std::string spare_root_ = top_ + "/beo-1000";
};

TEST_F(RootChoice, IsAPrivateFolderInALocalHome) {
  EXPECT_EQ(make_root_among(places(), {}), home_root_);
  EXPECT_EQ(std::filesystem::status(home_root_).permissions(), std::filesystem::perms::owner_all);
}

TEST_F(RootChoice, LeavesASharedHomeUntouched) {
  EXPECT_EQ(make_root_among(places(home_as("/", "nfs")), {}), spare_root_);
  EXPECT_EQ(make_root_among(places(), {top_ + "/home"}), spare_root_);
  EXPECT_FALSE(file_exists(top_ + "/home"));
}

TEST_F(RootChoice, FollowsLinksOfTheHomeAndOfTheShare) {
  make_folders(top_ + "/disk/ann");
  std::filesystem::create_symlink("disk/ann", top_ + "/home");
  std::filesystem::create_symlink(top_ + "/disk", top_ + "/mirror");
  EXPECT_EQ(make_root_among(places(), {top_ + "/mirror"}), spare_root_);
}

TEST_F(RootChoice, StaysWithARootThatIsInUse) {
  make_folders(spare_root_ + "/programs");
  EXPECT_EQ(make_root_among(places(), {}), spare_root_);
}

TEST_F(RootChoice, GivesEachReasonWhenNothingFits) {
  make_folders(spare_root_ + "/controller");
  chmod(spare_root_.c_str(), 0777);
  const std::string error = error_of([&] { (void)make_root_among(places(), {top_ + "/home"}); });
  EXPECT_THAT(error, HasSubstr("/home/state/beo is in the shared folder"));
  EXPECT_THAT(error, HasSubstr("/lib/1000 cannot be created"));
  EXPECT_THAT(error, HasSubstr("/beo-1000 can be written by other users"));
  EXPECT_THAT(error_of([&] { (void)controller_root_among(places()); }),
              HasSubstr("can be written by other users"));
}

TEST_F(RootChoice, IgnoresAControllerOfAnotherMachine) {
  make_folders(make_root_among(places(), {}) + "/controller");
  EXPECT_EQ(controller_root_among(places("", "renamed")), home_root_);
  EXPECT_EQ(controller_root_among(places(home_as("/volume", "ext4"))), home_root_);
  EXPECT_EQ(controller_root_among(places(home_as("/volume", "ext4"), "node1")), std::nullopt);
  EXPECT_EQ(controller_root_among(places(home_as("/", "nfs4"))), std::nullopt);
}

TEST_F(RootChoice, DistrustsWhatAnotherUserMade) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can give files away";
  make_folders(top_ + "/theirs");
  std::filesystem::create_symlink(top_, spare_root_);
  ASSERT_EQ(chown((top_ + "/theirs").c_str(), 4321, 4321), 0);
  ASSERT_EQ(lchown(spare_root_.c_str(), 4321, 4321), 0);
  EXPECT_EQ(distrust(top_ + "/theirs"), "belongs to another user");
  EXPECT_EQ(distrust(spare_root_), "is a link that another user made");
}

LogoutHarm harm_of(const std::string& lines, const std::string& user = "ann", uid_t uid = 1000) {
  LogindSettings settings;
  settings.apply("[Login]\n" + lines);
  return logout_harm(settings, user, uid);
}

TEST(Logind, KillsByItsListsBeforeItsSwitch) {
  EXPECT_FALSE(harm_of("#KillUserProcesses=yes").kills);
  EXPECT_FALSE(harm_of("[Other]\nKillUserProcesses=yes").kills);
  EXPECT_TRUE(harm_of(" KillUserProcesses = True").kills);
  EXPECT_FALSE(harm_of("KillUserProcesses=1", "root", 0).kills);
  EXPECT_TRUE(harm_of("KillUserProcesses=1\nKillExcludeUsers=", "root", 0).kills);
  EXPECT_TRUE(harm_of("KillOnlyUsers=ann\nKillOnlyUsers=bob").kills);
  EXPECT_FALSE(harm_of("KillUserProcesses=1\nKillOnlyUsers=bob").kills);
  EXPECT_FALSE(harm_of("KillOnlyUsers=ann\nKillExcludeUsers=bob ann").kills);
}

TEST(Logind, RemovesTheMemoryOfOrdinaryUsersByDefault) {
  EXPECT_TRUE(harm_of("").removes_memory);
  EXPECT_FALSE(harm_of("", "daemon", 999).removes_memory);
  EXPECT_FALSE(harm_of("RemoveIPC=no").removes_memory);
}

TEST(Logind, IsReadWithItsDropInsWhereItRuns) {
  const Scratch system;
  system.write("etc/systemd/logind.conf", "[Login]\nKillUserProcesses=no\nRemoveIPC=yes");
  system.write("etc/systemd/logind.conf.d/10.conf", "[Login]\nRemoveIPC=no\nKillUserProcesses=no");
  system.write("usr/lib/systemd/logind.conf.d/10.conf", "[Login]\nRemoveIPC=yes");
  system.write("usr/lib/systemd/logind.conf.d/20.conf", "[Login]\nKillUserProcesses=yes");
  system.write("etc/systemd/logind.conf.d/30.conf.old", "[Login]\nRemoveIPC=yes");
  system.write("run/systemd/seats/seat0", "");
  EXPECT_FALSE(read_logind(system.path()).has_value());
  make_folders(system.path() / "run/systemd/system");
  const auto settings = read_logind(system.path());
  ASSERT_TRUE(settings.has_value());
  EXPECT_TRUE(settings->kill_user_processes);
  EXPECT_FALSE(settings->remove_ipc);
}

TEST(Logind, NoteSaysWhatWasDoneOrWhatToType) {
  const LogoutHarm memory{.removes_memory = true};
  EXPECT_EQ(linger_note({}, Lingering::off, true, "ann"), std::nullopt);
  EXPECT_EQ(linger_note(memory, Lingering::was_on, false, "ann"), std::nullopt);
  EXPECT_THAT(linger_note(memory, Lingering::turned_on, true, "ann"),
              Optional(HasSubstr("turned on lingering for ann")));
  EXPECT_THAT(linger_note(memory, Lingering::off, true, "ann"),
              Optional(HasSubstr("sudo loginctl enable-linger ann")));
  EXPECT_THAT(linger_note({.kills = true}, Lingering::was_on, false, "ann"),
              Optional(HasSubstr("KillExcludeUsers=root ann")));
  EXPECT_TRUE(in_login_session("0::/user.slice/user-1000.slice/session-4.scope\n"));
  EXPECT_FALSE(in_login_session("0::/user.slice/user@1000.service/app.slice/run-r1.scope\n"));
}

TEST(Reach, TellsTheWaysToFailApart) {
  const auto text = [](int number) {
    return unreachable_controller("10.0.0.1", 7700, number).render();
  };
  EXPECT_THAT(text(ETIMEDOUT), HasSubstr("10.0.0.1:7700: no answer"));
  EXPECT_THAT(text(ETIMEDOUT), HasSubstr("sudo ufw allow 7700/tcp"));
  EXPECT_THAT(text(ECONNREFUSED), HasSubstr(": refused"));
  EXPECT_THAT(text(EHOSTUNREACH), HasSubstr("firewall-cmd"));
  EXPECT_THAT(text(ENETUNREACH), HasSubstr("ip route get 10.0.0.1"));
}

const std::string line_of_c1 = revival_line("c1", "ssh-ed25519 AAAA");

TEST(RevivalLine, LeavesEveryOtherLineAsItIs) {
  const std::string others = "# mine\r\n\n" + revival_line("c11", "ssh-ed25519 BBBB") + "\nkey";
  const std::string added = with_revival_line(others, "c1", line_of_c1);
  EXPECT_EQ(added, others + "\n" + line_of_c1 + "\n");
  EXPECT_EQ(with_revival_line(added, "c1", line_of_c1), added);
  EXPECT_EQ(with_revival_line(added, "c1", ""), others + "\n");
  EXPECT_EQ(with_revival_line(others, "c1", ""), others);
}

TEST(RevivalLine, ReplacesAnOldKeyAndDuplicates) {
  const std::string old_line = revival_line("c1", "ssh-ed25519 OLD");
  EXPECT_EQ(
      with_revival_line(old_line + "\n" + line_of_c1 + "\nkey\n" + line_of_c1, "c1", line_of_c1),
      line_of_c1 + "\nkey\n");
}

TEST(RevivalLine, RefusesWhatWouldBreakOutOfIt) {
  EXPECT_THROW((void)revival_line("c1", "ssh-ed25519 AAAA\nssh-rsa BBBB"), Error);
  EXPECT_THROW((void)revival_line("c'1", "ssh-ed25519 AAAA"), Error);
}

TEST(RevivalLine, SurvivesManyEditorsOfALinkedFile) {
  const Scratch home;
  const std::string real = home.write("dotfiles/keys", "mine", 0640);
  const std::string link = home.path() / "authorized_keys";
  std::filesystem::create_symlink(real, link);
  std::vector<std::jthread> nodes(16);
  for (size_t index = 0; index < nodes.size(); ++index) {
    nodes[index] = std::jthread([&, index] {
      const std::string passing = "p" + std::to_string(index);
      set_revival_line(link, passing, revival_line(passing, "ssh-ed25519 BBBB"));
      set_revival_line(link, "c1", line_of_c1);
      set_revival_line(link, passing, "");
    });
  }
  nodes.clear();
  EXPECT_EQ(read_file(real), "mine\n" + line_of_c1 + "\n");
  EXPECT_TRUE(std::filesystem::is_symlink(link));
  EXPECT_EQ(std::filesystem::status(real).permissions(), std::filesystem::perms(0640));
}

}  // namespace
}  // namespace beo
