#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>

#include "formats/format.h"
#include "plan/table.h"

namespace widen::file {

/// The options of a 'filesystem' table, which may be both read and written.
struct Settings {
  std::filesystem::path path;
  Format format;
  /// How often to look for more. Without it, the files are read once.
  std::optional<std::chrono::milliseconds> monitor_interval;
  /// As iconv names it. Empty for UTF-8.
  std::string encoding;
  /// The size at which a part file is complete.
  uint64_t part_bytes = 0;
};

void declare_options(Options& options);
Settings read_settings(const ExternalTable& table);

}  // namespace widen::file
