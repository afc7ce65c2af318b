#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "connectors/redis/client.h"
#include "data/options.h"

namespace widen::redis {

struct Settings {
  Deployment deployment;
  std::string key_prefix;
  std::string table;
  /// The target keeps only the newest version of each key.
  bool only_latest = false;
  /// How long the target keeps a version after it has ended.
  std::optional<std::chrono::milliseconds> retention;
};

/// Declares the options' names, and refuses any other.
void declare_options(Options& options);
Settings read_settings(const Options& options);

}  // namespace widen::redis
