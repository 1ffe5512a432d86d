#include "lib/wire/metrics_text.h"

#include <array>
#include <charconv>
#include <cmath>

#include "lib/base/text.h"

namespace beo::wire {
namespace {

void append_label(std::string& text, const MetricLabel& label) {
  text += label.name() + "=\"";
  for (const char letter : printable(label.value())) {
    if (letter == '"' || letter == '\\') text += '\\';
    text += letter;
  }
  text += '"';
}

// A node's figure can be anything, and one that Prometheus cannot read would fail the whole scrape.
void append_value(std::string& text, double value) {
  std::array<char, 32> digits{};
  const auto end = std::to_chars(digits.data(), digits.data() + digits.size(), value);
  text += std::isfinite(value) ? std::string_view(digits.data(), end.ptr) : "NaN";
}

}  // namespace

std::string_view type_of(const Metric& metric) {
  return metric.name().ends_with("_total") ? "counter" : "gauge";
}

std::string metrics_text(const Metrics& metrics) {
  std::string text;
  for (const Metric& metric : metrics.metrics()) {
    text += "# HELP " + metric.name() + " " + metric.help() + "\n# TYPE " + metric.name() + " ";
    text.append(type_of(metric)).push_back('\n');
    for (const MetricSample& sample : metric.samples()) {
      text += metric.name();
      for (int i = 0; i < sample.labels_size(); ++i) {
        text += i == 0 ? '{' : ',';
        append_label(text, sample.labels(i));
      }
      text += sample.labels().empty() ? " " : "} ";
      append_value(text, sample.value());
      text += '\n';
    }
  }
  return text;
}

}  // namespace beo::wire
