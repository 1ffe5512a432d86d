#include "tests/cluster/harness/findings.h"

#include "lib/base/text.h"

namespace beo::testing {

std::ostream& operator<<(std::ostream& stream, const Finding& finding) {
  return stream << "\n" << finding.what << ": " << finding.text;
}

std::vector<Finding> findings_of(Cluster& cluster, const std::string& command,
                                 const std::string& variables) {
  const Result result = cluster.sh(variables + " beoctl " + command + " --json");
  const auto report = nlohmann::json::parse(result.out, nullptr, false);
  if (report.is_discarded()) return {{"no JSON", result.err}};
  std::vector<Finding> findings;
  bool has_error = false;
  for (const auto& it : report["findings"]) {
    const std::string check = it["check"];
    const std::string severity = it["severity"];
    has_error = has_error || severity == "error";
    if (severity == "warning" && (check.starts_with("thermal") || check == "load")) continue;
    findings.push_back(
        {severity + " " + check + " " + join(it["nodes"].get<std::vector<std::string>>(), ","),
         it["message"].get<std::string>() + "\nfix: " + it["fix"].get<std::string>()});
  }
  EXPECT_EQ(report["ok"], !has_error);
  EXPECT_THAT(result, Exits(has_error ? 1 : 0));
  return findings;
}

::testing::Matcher<const Finding&> Found(const std::string& what, const std::string& words) {
  return AllOf(::testing::Field(&Finding::what, what),
               ::testing::Field(&Finding::text, HasSubstr(words)));
}

::testing::AssertionResult share_becomes(Cluster& cluster, const std::string& node,
                                         const std::string& state) {
  std::string seen;
  if (eventually([&] {
        return (seen = cluster.json("beoctl nodes --json " + node)[0]["share"]) == state;
      }))
    return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "the share of " << node << " is " << seen;
}

std::string firewall(const std::string& rule) {
  return "nft 'add table inet f; add chain inet f in { type filter hook input priority 0; }; "
         "add rule inet f in " +
         rule + "'";
}

}  // namespace beo::testing
