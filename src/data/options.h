#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/error.h"

namespace widen {

/// The options of a WITH clause, or the settings of SET. Getters throw UsageError at the value.
class Options {
 public:
  struct Entry {
    std::string name;
    std::string value;
    Place name_place;
    Place value_place;
  };

  Options() = default;
  /// `place` is where a missing option is reported.
  explicit Options(Place place) : place_(std::move(place)) {}

  /// Replaces an entry of the same name.
  void set(Entry entry);
  /// Does nothing if there is no such option.
  void rename(std::string_view from, const std::string& to);
  const std::vector<Entry>& entries() const { return entries_; }

  /// Adds names that are valid here. In a name, a final `*` stands for anything.
  void declare(const std::vector<std::string>& names);
  /// Adds Flink's names that cannot change a result. Each is accepted with one notice.
  void declare_ignored(const std::vector<std::string>& names);
  /// Refuses an option that was not declared, and suggests the nearest. Call it before the getters,
  /// so that a misspelt option is not reported as a missing one.
  void check_names() const;

  std::optional<std::string> find(std::string_view name) const;
  bool has(std::string_view name) const { return find(name).has_value(); }
  std::string required(std::string_view name) const;
  std::string text(std::string_view name, std::string_view fallback) const;
  bool flag(std::string_view name, bool fallback) const;
  int64_t integer(std::string_view name, int64_t fallback, int64_t min, int64_t max) const;
  /// In Flink's spelling: "500 ms", "10s", "1 min". A bare number is milliseconds.
  std::chrono::milliseconds duration(std::string_view name, std::chrono::milliseconds fallback) const;
  /// One of `choices`, ignoring case. The first is the default.
  std::string choice(std::string_view name, const std::vector<std::string>& choices) const;

  /// Of the option's value, or of the table if the option is not set.
  Place place(std::string_view name) const;
  const Place& place() const { return place_; }

 private:
  const Entry* entry(std::string_view name) const;

  Place place_;
  std::vector<Entry> entries_;
  std::vector<std::string> declared_;
  std::vector<std::string> ignored_;
};

}  // namespace widen
