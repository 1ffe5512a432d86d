#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>

#include <thread>

#include "lib/base/os/process.h"
#include "lib/enrol/revive.h"
#include "lib/enrol/scripts.h"
#include "lib/enrol/verdicts.h"
#include "lib/install/enrol_report.h"
#include "lib/install/reach.h"
#include "lib/ssh/keys.h"
#include "lib/wire/frame.h"
#include "tests/unit/scratch.h"

namespace beo {
namespace {

using ::testing::ElementsAre;
using testing::error_of;
using ::testing::HasSubstr;
using testing::Scratch;

// Does what sshd would, on this machine.
SshResult run_script(const Scratch& home, const std::string& script, const std::string& rest = "") {
  const Fd in = open_file(home.write("in", runner_input(script) + rest), O_RDONLY);
  const Fd out = open_file(home.write("out", "Welcome!"), O_WRONLY | O_APPEND);
  const int status = wait_for(spawn(
      {.program = "/bin/sh",
       .argv = {"sh", "-c", script_runner},
       .environment = {"HOME=" + home.path().string(), "SSH_CONNECTION=10.0.0.1 5000 10.0.0.2 22"},
       .descriptors = {in.get(), out.get()}}));
  return {.out = read_file(home.path() / "out"), .status = WEXITSTATUS(status)};
}

const Kit kit{{{"a b", std::string("\0\n'", 3)},
               {"beod",
                "#!/bin/sh\nprintf '\\nbeoctl-fact ran %s\\n' \"$0\"; echo $1; cat; "
                "cat \"${0%/*}/a b\""},
               {"empty", ""}},
              "hash"};

TEST(Scripts, SurveyThisMachine) {
  const Scratch home;
  const Survey survey = read_survey(run_script(home, survey_script(kit)));
  const Platform own = needs_of({{{"beod", read_file("/proc/self/exe", 1 << 30)}}});
  EXPECT_EQ(survey.boot_id + "\n", read_file("/proc/sys/kernel/random/boot_id"));
  EXPECT_EQ(survey.head_address, "10.0.0.1");
  EXPECT_EQ(survey.kit_root, "");
  EXPECT_NE(own.architecture, "");
  EXPECT_EQ(survey.platform.architecture, own.architecture);
  EXPECT_GE(own.glibc, 34);
  EXPECT_GE(survey.platform.glibc, own.glibc);
}

TEST(Scripts, UseOnlyAKitThatIsComplete) {
  const Scratch home;
  for (const auto& file : kit.files) {
    EXPECT_EQ(read_survey(run_script(home, survey_script(kit))).kit_root, "");
    home.write(".local/state/beo/programs/hash/" + file.name, file.content, 0700);
  }
  const std::string root = read_survey(run_script(home, survey_script(kit))).kit_root;
  EXPECT_EQ(root, home.path() / ".local/state/beo");
  EXPECT_THAT(run_script(home, rerun_script(kit, root), "key").out, HasSubstr("enrol\nkey"));
}

TEST(Scripts, UploadEachByteAndLeaveNothing) {
  const Scratch home;
  std::string files;
  for (const auto& file : kit.files) files += file.content;
  const SshResult result = run_script(home, upload_script(kit), files + "key");
  EXPECT_THAT(result.out, HasSubstr("enrol\nkey" + kit.files[0].content));
  const std::string stage = parent_of(fact(result.out, "ran"));
  EXPECT_THAT(stage, HasSubstr("beo-upload"));
  EXPECT_FALSE(file_exists(stage));
}

TEST(Verdicts, CompareArchitectureAndGlibc) {
  const auto of_pi = read_survey(
      {.out =
           "\nbeoctl-fact boot b\nbeoctl-fact elf 127 69 76 70 1 1 1 0 0 0 0 0 0 0 0 0 3 0 40 0\n"
           "beoctl-fact glibc glibc 2.31\n"});
  const auto verdict = [&](const Platform& needs) {
    return std::string(misfit(of_pi.platform, needs).value_or(Error("fits")).what());
  };
  EXPECT_THAT(verdict({"64-bit ARM", 31}), HasSubstr("its system is 32-bit ARM"));
  EXPECT_THAT(verdict({"32-bit ARM", 34}), HasSubstr("has glibc 2.31, and the agent needs 2.34"));
  EXPECT_EQ(verdict({"32-bit ARM", 31}), "fits");
}

TEST(Verdicts, ExplainWhyNothingRan) {
  const auto why = [](const SshResult& result) {
    return error_of([&] { (void)read_report(result); });
  };
  const auto without = [&](const std::string& library) {
    return why({.err = "beod: error while loading shared libraries: " + library +
                       ": cannot open shared object file: No such file or directory\n"});
  };
  EXPECT_THAT(without("libhwloc.so.15"), HasSubstr("apt install libhwloc15"));
  EXPECT_THAT(without("libcrypto.so.3"), HasSubstr("apt install libssl3"));
  EXPECT_THAT(without("libstdc++.so.6"), HasSubstr("apt install libstdc++6"));
  EXPECT_THAT(why({.err = "beod: libstdc++.so.6: version `GLIBCXX_3.4.30' not found (required"}),
              HasSubstr("too old: its libraries lack GLIBCXX_3.4.30"));
  EXPECT_THAT(why({.err = "dd: error writing: No space left on device"}), HasSubstr("is full"));
  EXPECT_THAT(why({.out = "\nbeoctl-fact noexec yes\n"}), HasSubstr("programs may run"));
  EXPECT_THAT(why({.err = "sh: /x/beod: not found", .status = 127}), HasSubstr("glibc's loader"));
  EXPECT_THAT(why({.err = "noise\n\x1b[1mIllegal instruction\n"}), HasSubstr(": Illegal instr"));
  EXPECT_THAT(error_of([] { (void)read_survey({.out = "This account is not available.\n"}); }),
              HasSubstr("commands do not run: This account is not available."));
}

TEST(Verdicts, FindTheReportAmidNoise) {
  wire::EnrolReport report;
  report.add_notes("a note");
  std::string out = "noise" + std::string(enrol_report_marker);
  wire::append_frame(out, report.SerializeAsString());
  EXPECT_THAT(read_report({.out = out + "goodbye"}).notes(), ElementsAre("a note"));
}

TEST(Verdicts, PreferOnlyAnAddressOfTheHead) {
  wire::Enrolment enrolment;
  for (const char* address : {"a", "b", "c"}) enrolment.add_controller_addresses(address);
  prefer_address(enrolment, "c");
  prefer_address(enrolment, "jump host");
  EXPECT_THAT(enrolment.controller_addresses(), ElementsAre("c", "a", "b"));
}

TEST(RollCall, GivesAMachineToTheFirstNameThatSucceeds) {
  RollCall call(4);
  std::optional<size_t> twin_of_last;
  std::jthread last([&] { twin_of_last = call.earlier_twin(3, "m"); });
  EXPECT_EQ(call.earlier_twin(0, "m"), std::nullopt);
  call.finish(0, false);
  EXPECT_EQ(call.earlier_twin(1, "other"), std::nullopt);
  EXPECT_EQ(call.earlier_twin(2, "m"), std::nullopt);
  call.finish(2, true);
  last.join();
  EXPECT_EQ(twin_of_last, 2);
}

TEST(Revival, HasAMatchingPairOfKeysAndNeedsAHost) {
  const RevivalKey key = make_revival_key();
  EXPECT_EQ(public_key_text(parse_private_key(key.private_key)), key.public_key);
  EXPECT_TRUE(revive_agent({}, key.private_key).has_value());
}

}  // namespace
}  // namespace beo
