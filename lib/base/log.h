// A daemon's own log, rotated so that it never fills a disk. Before open_log, lines go nowhere.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace beo {

void open_log(const std::string& path);
void log_line(std::string_view line);

template <typename... Args>
void log(fmt::format_string<Args...> format, Args&&... args) {
  log_line(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace beo
