#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <netinet/in.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "lib/base/os/process.h"
#include "lib/install/reach.h"
#include "lib/state/agent_folder.h"
#include "lib/state/folder.h"
#include "lib/state/folder_lock.h"
#include "lib/state/kit.h"
#include "lib/state/places.h"
#include "tests/unit/scratch.h"

namespace beo {
namespace {

using testing::error_of;
using ::testing::HasSubstr;
using testing::Scratch;
using ::testing::UnorderedElementsAre;

constexpr Millis patience{20'000};

// Started as `beod agent FOLDER`, this program stands in for the agent.
[[gnu::constructor]] void act_as_agent(int count, char** words) {
  if (count != 3 || std::string_view(words[1]) != "agent") return;
  const auto lock = claim_folder(words[2]);
  alarm(120);
  if (lock) pause();
  _exit(1);
}

class Variable {
 public:
  Variable(const char* name, const std::string& value) : name_(name), old_(variable(name)) {
    setenv(name, value.c_str(), 1);
  }
  ~Variable() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

pid_t start_holder(const std::string& folder, sighandler_t on_term) {
  Pipe ready = make_pipe();
  const pid_t pid = fork();
  if (pid == 0) {
    signal(SIGTERM, on_term);
    const auto lock = claim_folder(folder);
    ready.write.reset();
    alarm(120);
    if (lock) pause();
    _exit(0);
  }
  ready.write.reset();
  (void)read_all(ready.read.get(), "pipe", 1);
  return pid;
}

void set_times_to_1970(const std::string& path) {
  const std::array<timespec, 2> times{};
  ASSERT_EQ(utimensat(AT_FDCWD, path.c_str(), times.data(), 0), 0);
}

TEST(FolderLock, NamesItsHolderUntilThatIsStopped) {
  const Scratch folder;
  const pid_t pid = start_holder(folder.path(), SIG_DFL);
  EXPECT_EQ(folder_holder(folder.path()), pid);
  EXPECT_FALSE(claim_folder(folder.path()).has_value());
  EXPECT_TRUE(stop_holder(folder.path(), patience));
  EXPECT_EQ(WTERMSIG(wait_for(pid)), SIGTERM);
  EXPECT_EQ(folder_holder(folder.path()), std::nullopt);
  EXPECT_TRUE(claim_folder(folder.path()).has_value());
}

TEST(FolderLock, AStubbornHolderIsKilled) {
  const Scratch folder;
  const pid_t pid = start_holder(folder.path(), SIG_IGN);
  EXPECT_TRUE(stop_holder(folder.path(), Millis(1)));
  EXPECT_EQ(WTERMSIG(wait_for(pid)), SIGKILL);
}

TEST(FolderLock, SurvivesItsHoldersOwnQuestions) {
  const Scratch folder;
  const auto lock = claim_folder(folder.path());
  EXPECT_EQ(folder_holder(folder.path()), getpid());
  EXPECT_FALSE(claim_folder(folder.path()).has_value());
  keep_fresh(folder.path());
  const pid_t rival = start_holder(folder.path(), SIG_DFL);
  EXPECT_EQ(folder_holder(folder.path()), getpid());
  EXPECT_EQ(wait_for(rival), 0);
}

TEST(StateRoot, FollowsBeoStateDir) {
  const Scratch scratch;
  const std::string root = scratch.path() / "my state";
  const Variable chosen("BEO_STATE_DIR", root + "/");
  EXPECT_EQ(make_state_root({scratch.path()}), root);
  EXPECT_EQ(find_controller_root(), std::nullopt);
  make_folders(root + "/controller");
  chmod(root.c_str(), 0755);
  EXPECT_EQ(find_controller_root(), root);
  chmod(root.c_str(), 0757);
  EXPECT_THROW((void)find_controller_root(), Error);
  EXPECT_THROW((void)make_state_root({}), Error);
}

TEST(StateRoot, IsKeptFreshWithoutLookingModified) {
  const Scratch root;
  const std::string file = root.write("agents/a/enrolment", "x");
  set_times_to_1970(file);
  keep_fresh(root.path());
  struct stat info{};
  ASSERT_EQ(stat(file.c_str(), &info), 0);
  EXPECT_GT(info.st_atime, 0);
  EXPECT_EQ(info.st_mtime, 0);
}

TEST(HeadPointer, CountsOnlyWhenItNamesAnotherHost) {
  const Scratch home;
  const Variable chosen("HOME", home.path());
  write_head_pointer();
  EXPECT_EQ(read_file(head_pointer_path()), host_name() + "\n");
  EXPECT_EQ(other_head(), std::nullopt);
  remove_head_pointer();
  EXPECT_FALSE(file_exists(head_pointer_path()));
  replace_file(head_pointer_path(), "elsewhere\n");
  remove_head_pointer();
  EXPECT_EQ(other_head(), "elsewhere");
}

TEST(Reach, FindsTheAddressThatListens) {
  const Fd listener(socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK + 2)}};
  socklen_t size = sizeof address;
  ASSERT_EQ(bind(listener.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
  ASSERT_EQ(listen(listener.get(), 4), 0);
  getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &size);
  const uint32_t port = ntohs(address.sin_port);
  EXPECT_EQ(reach_controller({"127.0.0.2", "127.0.0.3"}, port), "127.0.0.3");
  EXPECT_THAT(error_of([&] { (void)reach_controller({"127.0.0.2"}, port); }), HasSubstr("refused"));
}

class Kits : public ::testing::Test {
 protected:
  Kits() {
    enrolment_.set_cluster("c1");
    enrolment_.set_node("node1");
  }
  void TearDown() override { EXPECT_TRUE(stop_holder(folder(), patience)); }

  std::string install(const std::string& beod) const {
    return install_programs(parent_of(scratch_.write("kit/beod", beod)), root_);
  }
  std::string install_agent() const { return install(read_file("/proc/self/exe", 1 << 30)); }
  std::string folder() const { return agent_folder(root_, enrolment_); }

  Scratch scratch_;
  std::string root_ = scratch_.path() / "state root";
  wire::Enrolment enrolment_;
};

TEST_F(Kits, AreNamedByContentAndRepaired) {
  scratch_.write("kit/folder/ignored", "");
  const std::string first = install("one");
  EXPECT_THAT(list_folder(first), UnorderedElementsAre("beod"));
  EXPECT_NE(install("two"), first);
  remove_tree(first + "/beod");
  EXPECT_EQ(install("one"), first);
  EXPECT_EQ(read_file(first + "/beod"), "one");
  EXPECT_EQ(access((first + "/beod").c_str(), X_OK), 0);
}

TEST_F(Kits, ArePrunedUnlessHeldNamedOrNew) {
  const std::array kits{install("idle"), install("held"), install_agent(), install("new")};
  const Fd hold = hold_programs(kits[1]);
  ensure_agent(root_, enrolment_, kits[2]);
  for (const auto& kit : kits) set_times_to_1970(kit);
  (void)install("new");
  prune_programs(root_);
  EXPECT_THROW((void)hold_programs(kits[0]), Error);
  EXPECT_EQ(list_folder(root_ + "/programs").size(), 3);
}

TEST_F(Kits, AnAgentIsReplacedOnlyIfItDiffers) {
  const std::string programs = install_agent();
  ASSERT_TRUE(ensure_agent(root_, enrolment_, programs));
  const auto first = folder_holder(folder());
  EXPECT_FALSE(ensure_agent(root_, enrolment_, programs));
  EXPECT_EQ(revive_main(folder()), 0);
  EXPECT_EQ(folder_holder(folder()), first);

  enrolment_.set_key("new");
  EXPECT_TRUE(ensure_agent(root_, enrolment_, programs));
  EXPECT_NE(folder_holder(folder()), first);
  EXPECT_EQ(load_enrolment(folder()).key(), "new");
  scratch_.write("kit/beo-step", "new");
  EXPECT_TRUE(ensure_agent(root_, enrolment_, install_agent()));
}

TEST_F(Kits, AStoppedAgentIsRevivedAndARemovedOneLeavesNothing) {
  ensure_agent(root_, enrolment_, install_agent());
  ASSERT_TRUE(stop_holder(folder(), patience));
  EXPECT_EQ(revive_main(folder()), 0);
  EXPECT_TRUE(folder_holder(folder()).has_value());
  ASSERT_TRUE(stop_holder(folder(), patience));
  remove_agent_files(folder());
  EXPECT_FALSE(file_exists(root_));
}

TEST_F(Kits, TheHeadsRootOutlivesItsAgent) {
  const std::string programs = install("controller");
  make_folders(root_ + "/controller");
  make_folders(folder());
  remove_agent_files(folder());
  EXPECT_FALSE(file_exists(folder()));
  EXPECT_TRUE(file_exists(programs));
}

TEST_F(Kits, AnAgentThatDiesAtOnceIsQuoted) {
  const std::string programs = install("#!/bin/sh\necho no topology >&2");
  EXPECT_THAT(error_of([&] { ensure_agent(root_, enrolment_, programs); }),
              HasSubstr("ended as soon as it started: no topology"));
}

TEST_F(Kits, ANewerEnrolmentAndAPathForANameAreRefused) {
  enrolment_.set_format(enrolment_format + 1);
  make_folders(folder());
  replace_file(folder() + "/enrolment", enrolment_.SerializeAsString());
  EXPECT_THAT(error_of([&] { (void)load_enrolment(folder()); }), HasSubstr("newer beoctl"));
  wire::Enrolment odd = enrolment_;
  odd.set_node("a/../b");
  EXPECT_THROW((void)agent_folder(root_, odd), Error);
}

}  // namespace
}  // namespace beo
