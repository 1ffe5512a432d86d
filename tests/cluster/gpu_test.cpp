// GPUs, behind a stand-in for NVIDIA's library.
#include "tests/cluster/harness/findings.h"

#include "lib/base/os/files.h"

namespace beo::testing {
namespace {

using Gpus = Testbed;

TEST_F(Gpus, AreShownAndAHungDriverStallsNothing) {
  ASSERT_NO_FATAL_FAILURE(give_gpus("node1", 1));
  ASSERT_THAT(sh("beoctl node add 'node[1-2]'"), Succeeds());
  const auto gpus_of = [&](const std::string& node) {
    return json("beoctl nodes --json " + node)[0]["gpus"];
  };
  ASSERT_TRUE(eventually([&] { return gpus_of("node1").size() == 1; }));
  EXPECT_EQ(gpus_of("node1")[0]["use_percent"], 73);
  EXPECT_TRUE(gpus_of("node1")[0]["power_watts"].is_null());
  EXPECT_THAT(gpus_of("node2"), IsEmpty());
  EXPECT_THAT(sh("beoctl top --once --node node1"),
              Prints(AllOf(HasSubstr("73%"), HasSubstr("Stand-in 9000"))));

  ASSERT_THAT(sh_on("node1", "touch /tmp/hang"), Succeeds());
  EXPECT_TRUE(eventually([&] {
    return sh("beoctl top --once --node node1").out.find("GPU driver hangs") != std::string::npos;
  }));
  EXPECT_THAT(sh("beoctl run -np 1 -w node1 hostname"), Prints("node1\n"));
  EXPECT_THAT(sh("beoctl run --dry-run --gpus-per-rank 1 true"),
              Prints(HasSubstr("the driver hangs on node1")));
  ASSERT_THAT(sh_on("node1", "rm /tmp/hang"), Succeeds());
  EXPECT_TRUE(eventually([&] { return gpus_of("node1")[0]["use_percent"] == 73; }));

  ASSERT_THAT(root_on("node1",
                      "echo 'int nvmlInit_v2(void) { return 18; }' | cc -shared -xc - -o /opt/new "
                      "&& mv /opt/new /opt/libnvidia-ml.so.1"),
              Succeeds());
  EXPECT_TRUE(eventually([&] { return gpus_of("node1").empty(); }));
  EXPECT_THAT(findings_of(*this, "doctor"), ElementsAre(Found("error gpu.mismatch node1")));
}

TEST_F(Gpus, EachRankGetsItsOwnAndNoneThatIsInUse) {
  ASSERT_NO_FATAL_FAILURE(give_gpus("node1", 2));
  ASSERT_NO_FATAL_FAILURE(give_gpus("node2", 1));
  ASSERT_THAT(sh_on("node1", "echo 0 1 >/tmp/users"), Succeeds());
  write("show", "#!/bin/sh\necho $RANK $WORLD_SIZE $LOCAL_RANK $CUDA_VISIBLE_DEVICES\n");
  EXPECT_THAT(sh("beoctl node add 'node[1-3]' --slots 4 >&2; CUDA_VISIBLE_DEVICES=7 beoctl run -np "
                 "2 --gpus-per-rank 1 ./show | sort"),
              Prints("0 2 0 GPU-node1.1\n1 2 0 GPU-node2.0\n"));
  EXPECT_THAT(sh("beoctl nodes"), Prints(HasSubstr("2x Stand-in 9000, 73%")));
  EXPECT_THAT(sh("beoctl topo node1"), Prints(HasSubstr("GPU-node1.1")));
  EXPECT_THAT(
      sh("beoctl run -np 1 --gpus-per-rank 3 ./show"),
      Fails(125, AllOf(HasSubstr("node1 has 2 GPUs"), HasSubstr("head,node3 each have no GPU"))));

  EXPECT_THAT(sh("beoctl run -d -np 1 --gpus-per-rank 2 ./show"),
              Fails(0, HasSubstr("a process that was not given a GPU is using one")));
  EXPECT_THAT(sh("beoctl run -np 2 -w node1 true"), Succeeds());
  ASSERT_THAT(sh_on("node1", ": >/tmp/users"), Succeeds());
  EXPECT_THAT(sh("beoctl wait 2 && beoctl logs 2"), Prints("0 1 0 GPU-node1.0,GPU-node1.1\n"));

  ASSERT_THAT(sh("beoctl run -d -np 1 -w node2 --gpus-per-rank 1 sh -c 'sleep 300 & echo 0 $! "
                 ">/tmp/users; wait'"),
              Succeeds());
  EXPECT_TRUE(eventually(
      [&] { return json("beoctl show --json")["ranks"][0]["peak_gpu_memory_bytes"] == 1 << 30; }));
  EXPECT_THAT(sh("beoctl kill last; beoctl show"),
              Prints(::testing::ContainsRegex("GPU-node2.0 +1(.0)?G")));
}

TEST_F(Gpus, TheDoctorChecksTheStackAndAsksPython) {
  ASSERT_NO_FATAL_FAILURE(give_gpus("node1", 1));
  ASSERT_THAT(root_on("node1",
                      "mount -t tmpfs tmpfs /usr/local; ldconfig -X -i; mkdir -p "
                      "/opt/cuda/{bin,lib64} /opt/new; touch "
                      "/opt/cuda/lib64/libcudnn.so.8 /opt/new/libcudart.so.12.2.1; "
                      "printf '#!/bin/sh\\necho Cuda compilation tools, release 11.8, V11.8.89' "
                      ">/opt/cuda/bin/nvcc; chmod +x /opt/cuda/bin/nvcc"),
              Succeeds());
  write("torch.py",
        "from types import SimpleNamespace as S\n__version__ = '2.3'\nversion = "
        "S(cuda='12.1')\ncuda = S(is_available=lambda: False)\n");
  write("jax.py", "raise ImportError('no jaxlib')\n");
  ASSERT_THAT(sh("beoctl node add 'node[1-2]'"), Succeeds());
  const std::string doctor = "doctor --python python3";
  EXPECT_THAT(
      findings_of(*this, doctor, "CUDA_HOME=/opt/cuda LD_LIBRARY_PATH=/opt/new PYTHONPATH=$PWD"),
      ::testing::IsSupersetOf(
          {Found("error gpu.cuda node1", "is 12.2.1 on node1, but the driver runs CUDA up to 11.4"),
           Found("warning gpu.cuda node1", "toolkit is 11.8"),
           Found("warning gpu.path node1", "export PATH=/opt/cuda/bin"),
           Found("warning gpu.cudnn node1", "export LD_LIBRARY_PATH=/opt/cuda/lib64"),
           Found("warning gpu.persistence node1"),
           Found("error python.gpu node1", "PyTorch 2.3 sees no GPU: its CUDA is 12.1"),
           Found("error python.fails head,node1,node2", "ImportError: no jaxlib")}));
  EXPECT_THAT(sh("PYTHONPATH=$PWD beoctl " + doctor).out,
              HasSubstr("head,node[1-2]: PyTorch 2.3, built for CUDA 12.1, sees no GPU"));
  EXPECT_THAT(findings_of(*this, "doctor --python /no/python"),
              Contains(Found("error python.missing head,node1,node2")));
}

TEST_F(Gpus, AJobSeesOnlyThoseThatItWasGiven) {
  ASSERT_NO_FATAL_FAILURE(give_gpus("node1", 2));
  write("show", "#!/bin/sh\necho \"[${CUDA_VISIBLE_DEVICES-all}]\"\n");
  ASSERT_THAT(sh("beoctl node add node1 --slots 4 && beoctl node drain head && "
                 "beoctl run -d -np 1 --gpus-per-rank 1 sh -c 'echo 0 $$ >/tmp/users; ./show; exec "
                 "sleep 300'"),
              Succeeds());
  ASSERT_TRUE(log_shows(*this, 1, "[GPU-node1.0]"));
  const Result unasked = sh("beoctl run -np 1 ./show");
  EXPECT_THAT(unasked, AllOf(Prints("[]\n"), Fails(0, HasSubstr("sees no GPU"))));
  EXPECT_THAT(sh("beoctl run -np 1 --gpus-per-rank 0 --script mpirun ./show 2>&1"), Prints("[]\n"));
  EXPECT_THAT(sh("beoctl run -np 2 --gpus-per-node 1 ./show"),
              Prints("[GPU-node1.1]\n[GPU-node1.1]\n"));
  EXPECT_THAT(sh("beoctl run -np 1 --gpus-per-rank 1 --script mpirun ./show"),
              Prints("[GPU-node1.1]\n"));

  // The driver goes on showing the first job for a moment after its end.
  ASSERT_TRUE(eventually([&] {
    return !json("beoctl show --json 1")["ranks"][0]["peak_gpu_memory_bytes"].is_null();
  }));
  Process next = start("beoctl run -np 1 --gpus-per-rank 2 ./show");
  ASSERT_TRUE(next.await_output("waiting for 2 GPUs"));
  ASSERT_THAT(sh("beoctl kill 1"), Succeeds());
  ASSERT_THAT(sh_on("node1", ": >/tmp/users"), Succeeds());
  EXPECT_THAT(next.wait(), Fails(0, Not(HasSubstr("not given a GPU"))));
}

}  // namespace
}  // namespace beo::testing
