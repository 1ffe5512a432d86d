#include "tests/cluster/harness/clusters.h"

namespace beo::testing {
namespace {

// On the testbed, whose ports are its own.
class Metrics : public Hosts {
 protected:
  void set(const std::string& keys) { write("../.config/beo/beo.toml", "[metrics]\n" + keys); }

  bool holds(const std::string& query, const std::string& answer) {
    return eventually([&] {
      return sh("promtool query instant http://127.0.0.1:9090 '" + query + "'").out.find(answer) !=
             std::string::npos;
    });
  }
};

TEST_F(Metrics, PassPromtoolAndFollowNodesGpusShareAndJobs) {
  ASSERT_NO_FATAL_FAILURE(give_gpus("node1", 2));
  ASSERT_EQ(kill_on("node1", "beod agent"), 1);
  ASSERT_THAT(sh("beoctl run -np 1 -w node2 false; beoctl run -d -np 3 -w node2 -J secret ./count"),
              Succeeds());
  ASSERT_THAT(root_on("node3", "umount -l /mirror"), Succeeds());
  const std::vector<std::string> wanted = {R"(beo_gpu_busy_ratio{node="node1",gpu="1"} 0.73)",
                                           R"(beo_node_slots_used{node="node2"} 3)",
                                           R"(beo_share_ok{node="node3",path="/mirror"} 0)",
                                           R"(beo_share_ok{node="node2",path="/mirror"} 1)",
                                           R"(beo_jobs_ended_total{state="failed"} 1)",
                                           R"(beo_job_ranks{id="2"} 3)",
                                           R"(beo_node_drained{node="head"} 1)",
                                           "beo_jobs_running 1"};
  std::string text;
  const auto has_all = ::testing::IsSupersetOf(wanted);
  EXPECT_TRUE(eventually([&] {
    return ::testing::Value(lines(text = sh("beoctl metrics").out), has_all);
  })) << text;
  EXPECT_THAT(text, Not(HasSubstr("secret")));
  EXPECT_THAT(sh("set -o pipefail; beoctl metrics | promtool check metrics 2>&1"), Prints(""));
  EXPECT_EQ(json("beoctl metrics --json")[0]["type"], "gauge");

  power_off("node3");
  ASSERT_TRUE(node_becomes(*this, "node3", "down"));
  EXPECT_THAT(sh("beoctl metrics"), Prints(AllOf(HasSubstr("beo_node_up{node=\"node3\"} 0"),
                                                 Not(HasSubstr("load1{node=\"node3\"}")))));
  EXPECT_THAT(sh("beoctl down --force; beoctl metrics"), Fails(1, HasSubstr("is stopped")));
}

TEST_F(Metrics, AreServedOnlyWhereTheConfigurationSaysAndPrometheusReadsThem) {
  const std::string ports = "ss -Hltnp | awk '/beod/ { print $4 }' | sort";
  EXPECT_THAT(sh(ports), Prints("0.0.0.0:7477\n"));
  set("port = 22\n");
  EXPECT_THAT(sh("beoctl up"), Fails(0, HasSubstr("cannot listen on 127.0.0.1:22")));
  set("port = 9477\n");
  EXPECT_EQ(json("beoctl status --json")["metrics_url"], "http://127.0.0.1:9477/metrics");
  EXPECT_THAT(sh(ports), Prints("0.0.0.0:7477\n127.0.0.1:9477\n"));

  write("prometheus.yml",
        "scrape_configs:\n- job_name: beoctl\n  scrape_interval: 1s\n"
        "  static_configs:\n  - targets: ['127.0.0.1:9477']\n");
  const Process prometheus = start(
      "exec prometheus --config.file=prometheus.yml --storage.tsdb.path=/tmp/series "
      "--web.listen-address=127.0.0.1:9090");
  EXPECT_TRUE(holds("sum(beo_node_up)", "=> 4 "));
  ASSERT_THAT(sh("beoctl run -d -np 5 ./count"), Succeeds());
  EXPECT_TRUE(holds("sum(beo_node_slots_used)", "=> 5 "));
  ASSERT_EQ(kill_on("head", "beod controller"), 1);
  ASSERT_THAT(sh("beoctl kill 1"), Succeeds());
  EXPECT_TRUE(holds("beo_jobs_ended_total{state=\"cancelled\"}", "=> 1 "));

  const auto fetch = [&](const std::string& request) {
    return sh_on("node1", "exec 3<>/dev/tcp/head/9477 && printf '" + request +
                              "\\r\\n\\r\\n' >&3 && cat <&3");
  };
  EXPECT_THAT(fetch("GET /metrics HTTP/1.0"), Fails(1, HasSubstr("refused")));
  set("port = 9477\naddress = \"0.0.0.0\"\n");
  ASSERT_THAT(sh("beoctl up"), Succeeds());
  EXPECT_THAT(fetch("GET /../beo.db HTTP/1.0").out, HasSubstr(" 404 "));
  EXPECT_THAT(fetch("POST /metrics HTTP/1.0").out, HasSubstr(" 404 "));
  EXPECT_THAT(fetch("GET /metrics HTTP/1.0").out, HasSubstr("beo_node_up{node=\"node1\"} 1"));
  EXPECT_THAT(
      sh_on("node2",
            "for i in {1..17}; do exec {fd}<>/dev/tcp/head/9477; done; timeout 8 cat <&$fd"),
      Prints(""))
      << "the 17th from one address is closed";
  set("");
  EXPECT_THAT(sh("beoctl up >&2; " + ports), Prints("0.0.0.0:7477\n"));
}

}  // namespace
}  // namespace beo::testing
