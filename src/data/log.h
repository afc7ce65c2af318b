#pragma once

#include <fmt/core.h>

#include <string_view>

/// Lines for the user, on stderr. Any thread may call these.
namespace widen::log {

enum class Level { Info, Warning, Error };

void write(Level level, std::string_view message);

template <typename... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::Info, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::Warning, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace widen::log
