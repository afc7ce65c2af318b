#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace widen::cli {

inline constexpr int kExitDone = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitUsage = 2;
inline constexpr int kExitDifferences = 3;

struct Arguments {
  std::filesystem::path file;
  /// Empty for the default.
  std::filesystem::path state;
  bool until_caught_up = false;
  std::optional<std::string> cluster;
  bool repair = false;
  /// Where a backup goes.
  std::filesystem::path destination;
  std::string table;
  std::vector<std::string> key;
  std::optional<std::string> as_of;
  /// Where the status page is served.
  std::optional<std::string> http;
  /// For init, with `table` as the facts.
  std::string source_url;
  std::string target_url;
};

// Each returns the exit code, or throws.
int init(const Arguments& arguments);
int run(const Arguments& arguments);
int check(const Arguments& arguments);
int lookup(const Arguments& arguments);
int verify(const Arguments& arguments);
int rebuild(const Arguments& arguments);
int backup(const Arguments& arguments);

}  // namespace widen::cli
