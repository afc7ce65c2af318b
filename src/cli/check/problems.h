#pragma once

#include <functional>
#include <set>

#include "cli/commands.h"
#include "runtime/source.h"

namespace widen::cli {

/// Prints each problem once, however many tables have it.
class Problems {
 public:
  enum class Outcome { Passed, Failed, Unreachable };

  /// What `test` throws is a problem. `name` says whose, unless it is empty.
  Outcome attempt(const std::string& name, const std::function<void()>& test);
  /// Likewise, and says so if there is none.
  void check(const std::string& name, const std::function<void()>& test);
  /// Likewise, of a source, which may read many tables.
  void check(const std::vector<std::string>& tables, Source& source);

  int exit_code() const { return exit_code_; }

 private:
  void add(const std::string& name, const std::string& message, int exit_code);

  std::set<std::string> told_;
  int exit_code_ = kExitDone;
};

}  // namespace widen::cli
