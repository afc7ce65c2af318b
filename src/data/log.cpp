#include "data/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <unistd.h>

namespace widen::log {

void write(Level level, std::string_view message) {
  static spdlog::logger logger = [] {
    spdlog::logger made("widen", std::make_shared<spdlog::sinks::stderr_color_sink_mt>());
    // On a terminal, a line first wipes the progress bar.
    made.set_pattern(isatty(STDERR_FILENO) != 0 ? "\r\033[K%H:%M:%S %^%l%$ %v"
                                                : "%Y-%m-%dT%H:%M:%S.%e%z %l %v");
    return made;
  }();
  constexpr std::array kLevels = {spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  logger.log(kLevels[static_cast<size_t>(level)], message);
}

}  // namespace widen::log
