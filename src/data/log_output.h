#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "data/log.h"

/// Where the lines of log.h go.
namespace widen::log {

struct Line {
  std::chrono::system_clock::time_point time;
  Level level;
  std::string message;
};

/// From now on, each line is a JSON object. Call it before other threads start.
void use_json();
bool uses_json();

std::string_view name_of(Level level);

/// The last warnings and errors, oldest first.
std::vector<Line> recent_problems();

}  // namespace widen::log
