#include "lib/diagnosis/doctor/link_speeds.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace beo::doctor {
namespace {

// Ethernet's speeds are 2.5 to 10 times apart, and different CPUs make for less than this.
constexpr double slower_by = 4;
constexpr double later_by = 5;
constexpr double noticeable_seconds = 300e-6;

// The upper quartile, since one slow node of three spoils most links.
LinkSpeed good_link(const std::vector<LinkSpeed>& links) {
  std::vector<double> latencies;
  std::vector<double> rates;
  for (const LinkSpeed& link : links) {
    latencies.push_back(link.latency_seconds);
    rates.push_back(link.bytes_per_second);
  }
  std::ranges::sort(latencies);
  std::ranges::sort(rates, std::greater());
  const size_t index = (links.size() - 1) / 4;
  return {"", "", latencies[index], rates[index]};
}

std::string figures(const LinkSpeed& link) {
  return format_rate(link.bytes_per_second) + " and " + format_latency(link.latency_seconds);
}

}  // namespace

std::string format_latency(double seconds) {
  return seconds < 1e-3 ? fmt::format("{:.1f} us", seconds * 1e6)
                        : fmt::format("{:.1f} ms", seconds * 1e3);
}

std::string format_rate(double bytes_per_second) {
  return fmt::format("{:.{}f} MB/s", bytes_per_second / 1e6, bytes_per_second < 1e8 ? 1 : 0);
}

std::vector<bool> slow_links(const std::vector<LinkSpeed>& links) {
  if (links.empty()) return {};
  const LinkSpeed good = good_link(links);
  std::vector<bool> slow;
  slow.reserve(links.size());
  for (const LinkSpeed& link : links) {
    slow.push_back(!link.is_busy &&
                   (link.bytes_per_second * slower_by < good.bytes_per_second ||
                    link.latency_seconds > std::max(good.latency_seconds * later_by,
                                                    good.latency_seconds + noticeable_seconds)));
  }
  return slow;
}

void judge_speeds(const std::vector<LinkSpeed>& links, Findings& findings) {
  const std::vector<bool> slow = slow_links(links);
  if (std::ranges::count(slow, true) == 0) return;
  const std::string against = ", against " + figures(good_link(links)) + " on a good one";
  struct Tally {
    int links = 0;
    std::vector<LinkSpeed> slow;
  };
  std::map<std::string, Tally> by_node;
  for (size_t i = 0; i < links.size(); ++i) {
    for (const std::string& node : {links[i].from, links[i].to}) {
      ++by_node[node].links;
      if (slow[i]) by_node[node].slow.push_back(links[i]);
    }
  }
  std::erase_if(by_node, [](const auto& it) {
    return it.second.links < 2 || std::ssize(it.second.slow) < it.second.links;
  });
  for (const auto& [node, tally] : by_node) {
    findings.warn(
        "speed", {node},
        Error("the link of {host} is slow: at best " +
                  figures(std::ranges::max(tally.slow, {}, &LinkSpeed::bytes_per_second)) + against,
              "check its cable, its port on the switch, and whether it is busy"));
  }
  for (size_t i = 0; i < links.size(); ++i) {
    const LinkSpeed& link = links[i];
    if (!slow[i] || by_node.contains(link.from) || by_node.contains(link.to)) continue;
    findings.warn("speed", {link.from, link.to},
                  Error(fmt::format("the link between {} and {} is slow: {}{}", link.from, link.to,
                                    figures(link), against),
                        "check the switches between them, and whether either is busy"));
  }
}

}  // namespace beo::doctor
