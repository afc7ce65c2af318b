#include "data/options.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "data/log.h"

namespace widen {
namespace {

bool is_among(const std::string& name, const std::vector<std::string>& patterns) {
  return std::ranges::any_of(patterns, [&](std::string_view pattern) {
    return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1)) : name == pattern;
  });
}

}  // namespace

void Options::set(Entry entry) {
  std::erase_if(entries_, [&](const Entry& old) { return old.name == entry.name; });
  entries_.push_back(std::move(entry));
}

void Options::rename(std::string_view from, const std::string& to) {
  for (Entry& option : entries_) {
    if (option.name == from) option.name = to;
  }
}

void Options::declare(const std::vector<std::string>& names) {
  declared_.insert(declared_.end(), names.begin(), names.end());
}

void Options::declare_ignored(const std::vector<std::string>& names) {
  ignored_.insert(ignored_.end(), names.begin(), names.end());
}

void Options::check_names() const {
  static std::set<std::string> noticed;  // only the planning thread checks names
  for (const Entry& option : entries_) {
    if (is_among(option.name, declared_)) continue;
    if (is_among(option.name, ignored_)) {
      if (noticed.insert(option.name).second)
        log::info("'{}' tunes Flink and has no effect here", option.name);
      continue;
    }
    std::string fix = suggest(option.name, declared_);
    if (fix.empty()) fix = suggest(option.name, ignored_);
    const std::set<std::string> names(declared_.begin(), declared_.end());
    if (fix.empty()) fix = fmt::format("Remove it. The options here are: {}.", absl::StrJoin(names, ", "));
    throw UsageError(option.name_place, fmt::format("unknown option '{}'", option.name), fix);
  }
}

const Options::Entry* Options::entry(std::string_view name) const {
  const auto found = std::ranges::find(entries_, name, &Entry::name);
  return found == entries_.end() ? nullptr : &*found;
}

std::optional<std::string> Options::find(std::string_view name) const {
  const Entry* found = entry(name);
  return found != nullptr ? std::optional(found->value) : std::nullopt;
}

Place Options::place(std::string_view name) const {
  const Entry* found = entry(name);
  return found != nullptr ? found->value_place : place_;
}

std::string Options::required(std::string_view name) const {
  if (const Entry* found = entry(name)) return found->value;
  const std::vector<std::string> wanted{std::string(name)};
  for (const Entry& option : entries_) {
    const std::string fix = suggest(option.name, wanted);
    if (!fix.empty() && !is_among(option.name, declared_)) {
      throw UsageError(option.name_place, fmt::format("unknown option '{}'", option.name), fix);
    }
  }
  throw UsageError(place_, fmt::format("the option '{}' is missing", name),
                   fmt::format("Add '{}' = '...' to WITH (...).", name));
}

std::string Options::text(std::string_view name, std::string_view fallback) const {
  return find(name).value_or(std::string(fallback));
}

bool Options::flag(std::string_view name, bool fallback) const {
  return has(name) ? choice(name, {"true", "false"}) == "true" : fallback;
}

int64_t Options::integer(std::string_view name, int64_t fallback, int64_t min, int64_t max) const {
  const Entry* found = entry(name);
  if (found == nullptr) return fallback;
  int64_t value = 0;
  if (!absl::SimpleAtoi(found->value, &value) || value < min || value > max) {
    throw UsageError(found->value_place, fmt::format("'{}' is not valid", name),
                     fmt::format("Give a whole number from {} to {}.", min, max));
  }
  return value;
}

std::chrono::milliseconds Options::duration(std::string_view name, std::chrono::milliseconds fallback) const {
  static const std::map<std::string, int64_t> kMillisOfUnit = {
      {"", 1},          {"ms", 1},           {"milli", 1},      {"millisecond", 1}, {"s", 1000},
      {"sec", 1000},    {"second", 1000},    {"m", 60'000},     {"min", 60'000},    {"minute", 60'000},
      {"h", 3'600'000}, {"hour", 3'600'000}, {"d", 86'400'000}, {"day", 86'400'000}};
  const Entry* found = entry(name);
  if (found == nullptr) return fallback;
  int64_t count = 0;
  std::string unit;
  if (RE2::FullMatch(absl::AsciiStrToLower(found->value), R"(\s*(\d{1,9})\s*([a-z]*)\s*)", &count, &unit)) {
    if (unit.size() > 2 && unit.ends_with('s')) unit.pop_back();
    if (kMillisOfUnit.contains(unit)) return std::chrono::milliseconds(count * kMillisOfUnit.at(unit));
  }
  throw UsageError(found->value_place, fmt::format("'{}' is not a duration", name),
                   "Write it like '500 ms', '10 s' or '1 min'.");
}

std::string Options::choice(std::string_view name, const std::vector<std::string>& choices) const {
  const Entry* found = entry(name);
  if (found == nullptr) return choices.front();
  for (const std::string& candidate : choices) {
    if (absl::EqualsIgnoreCase(candidate, found->value)) return candidate;
  }
  const std::string nearest = suggest(found->value, choices);
  throw UsageError(found->value_place, fmt::format("'{}' cannot be {}", name, excerpt(found->value)),
                   fmt::format("{}{}It is one of: {}.", nearest, nearest.empty() ? "" : " ",
                               absl::StrJoin(choices, ", ")));
}

}  // namespace widen
