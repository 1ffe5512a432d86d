#pragma once

#include <string>
#include <string_view>

#include "lib/wire/metrics.pb.h"

namespace beo::wire {

// "counter" or "gauge".
[[nodiscard]] std::string_view type_of(const Metric& metric);

// Prometheus's text format, version 0.0.4.
[[nodiscard]] std::string metrics_text(const Metrics& metrics);

}  // namespace beo::wire
