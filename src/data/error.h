#pragma once

#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace widen {

struct SqlFile {
  std::string name;
  std::string text;
};

/// A byte in the pipeline's file. Without a file, it is nowhere in particular.
struct Place {
  std::shared_ptr<const SqlFile> file;
  size_t offset = 0;
};

/// Wrong SQL or usage (exit code 2). what() shows file, line and a caret, with passwords masked.
class UsageError : public std::runtime_error {
 public:
  /// `cause` is a phrase in lower case; `fix` is one or more sentences.
  UsageError(const Place& place, const std::string& cause, const std::string& fix = "");
};

/// A failure that trying again cannot cure (exit code 1). Say the place, the cause and the fix.
class RunError : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A failure that may pass, such as a server that is down. The runtime waits and tries again.
class Unavailable : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// "Did you mean 'x'?" for the candidate nearest to `name`, or "" if none is near.
std::string suggest(std::string_view name, std::span<const std::string> candidates);

/// A user's value for a message: in quotes, shortened, with control characters escaped.
std::string excerpt(std::string_view value);

}  // namespace widen
