#pragma once

#include <optional>
#include <string>
#include <vector>

namespace widen::cli {

/// A server, as the options of a CREATE CATALOG.
struct Catalog {
  struct Password {
    /// The environment variable that the pipeline reads it from.
    std::string variable;
    std::string value;
  };

  std::string database;
  /// In the order in which to write them, without the password.
  std::vector<std::pair<std::string, std::string>> options;
  std::optional<Password> password;
};

// These read the URLs of `widen init`. They throw UsageError, which never quotes one.
Catalog source_catalog(const std::string& url);
Catalog target_catalog(const std::string& url);

}  // namespace widen::cli
