#pragma once

#include <filesystem>

namespace widen::cli {

inline constexpr int kExitDone = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitUsage = 2;

struct Arguments {
  std::filesystem::path file;
  /// Empty for the default.
  std::filesystem::path state;
  bool until_caught_up = false;

  /// `orders.sql` keeps its state in `orders.state`.
  std::filesystem::path state_folder() const {
    return state.empty() ? std::filesystem::path(file).replace_extension(".state") : state;
  }
};

// Each returns the exit code, or throws.
int run(const Arguments& arguments);
int check(const Arguments& arguments);

}  // namespace widen::cli
