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
  if (report.is_discarded()) {
    ADD_FAILURE() << "no JSON: " << result;
    return {};
  }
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

}  // namespace beo::testing
