#include "lib/base/log.h"

#define SPDLOG_FMT_EXTERNAL
#include <spdlog/logger.h>
#include <spdlog/sinks/rotating_file_sink.h>

#include <memory>

#include "lib/base/text.h"

namespace beo {
namespace {

constexpr size_t largest_log_file = 4 << 20;
constexpr size_t older_files = 1;

std::unique_ptr<spdlog::logger> logger;

}  // namespace

void open_log(const std::string& path) {
  logger = std::make_unique<spdlog::logger>(
      "beod",
      std::make_shared<spdlog::sinks::rotating_file_sink_mt>(path, largest_log_file, older_files));
  logger->set_pattern("%Y-%m-%d %H:%M:%S.%e %v");
  logger->flush_on(spdlog::level::info);
  logger->set_error_handler([](const std::string&) {});  // a full disk must not stop a daemon
}

void log_line(std::string_view line) {
  if (logger) logger->info(printable(line));
}

}  // namespace beo
