#include "data/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <unistd.h>

#include <deque>
#include <mutex>
#include <nlohmann/json.hpp>

#include "data/log_output.h"

namespace widen::log {
namespace {

constexpr size_t kProblemsKept = 20;

bool is_json = false;
std::mutex problems_mutex;
std::deque<Line> problems;

spdlog::logger& logger() {
  static spdlog::logger made = [] {
    spdlog::logger plain("widen", std::make_shared<spdlog::sinks::stderr_color_sink_mt>());
    // On a terminal, a line first wipes the progress bar.
    plain.set_pattern(isatty(STDERR_FILENO) != 0 ? "\r\033[K%H:%M:%S %^%l%$ %v"
                                                 : "%Y-%m-%dT%H:%M:%S.%e%z %l %v");
    return plain;
  }();
  return made;
}

spdlog::level::level_enum converted(Level level) {
  constexpr std::array kLevels = {spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  return kLevels[static_cast<size_t>(level)];
}

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

void write(Level level, std::string_view message) {
  logger().log(converted(level), is_json ? json_string(message) : message);
  if (level == Level::Info) return;
  const std::scoped_lock lock(problems_mutex);
  problems.push_back({std::chrono::system_clock::now(), level, std::string(message)});
  if (problems.size() > kProblemsKept) problems.pop_front();
}

void use_json() {
  is_json = true;
  logger().set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})",
                       spdlog::pattern_time_type::utc);
}

bool uses_json() { return is_json; }

std::string_view name_of(Level level) { return spdlog::level::to_string_view(converted(level)).data(); }

std::vector<Line> recent_problems() {
  const std::scoped_lock lock(problems_mutex);
  return {problems.begin(), problems.end()};
}

}  // namespace widen::log
