#include "connectors/redis/layout.h"

#include <absl/strings/numbers.h>

#include "data/changes.h"
#include "data/decimal.h"

namespace widen::redis {
namespace {

/// The scores of the years 0 to 9999.
constexpr int64_t kLowestScore = -62'167'219'200'000;
constexpr int64_t kHighestScore = 253'402'300'799'999;

/// No value is spelt like this, since its backslash would be escaped.
constexpr std::string_view kNullKeyPart = "\\N";

void append_escaped(std::string_view part, std::string& key) {
  for (const char c : part) {
    if (c == ':' || c == '\\') key += '\\';
    key += c;
  }
}

}  // namespace

Layout::Layout(const ExternalTable& table, const Settings& settings)
    : columns_(table.columns),
      key_(table.key),
      set_prefix_(settings.key_prefix + "dim_data:" + settings.table + ":"),
      hash_prefix_(settings.key_prefix + "versions:" + settings.table + ":") {
  for (const Field& column : columns_) printers_.push_back(text_printer(column.type));
}

std::string_view Layout::set_name(std::string_view key) { return set_name_.assign(set_prefix_).append(key); }

std::string_view Layout::member(std::string_view key, int64_t score) {
  format_decimal(score, 0, member_.assign(key) += ':');
  return member_;
}

std::string_view Layout::hash_name(std::string_view member) {
  return hash_name_.assign(hash_prefix_).append(member);
}

// An instant is written in UTC and says so, since its readers may be in other zones.
std::string_view Layout::text(size_t column, const Column& values, size_t row) {
  static const Zone kUtc;
  if (values.physical() == Physical::String) return values.text(row);
  const Type& type = columns_[column].type;
  text_.clear();
  printers_[column](values, row, type, kUtc, text_);
  if (type.id == TypeId::TimestampLtz) text_ += 'Z';
  return text_;
}

Column Layout::key_texts(const Batch& keys) {
  Column texts(Physical::String);
  std::string key;
  for (size_t row = 0; row < keys.rows; ++row) {
    key.clear();
    for (size_t part = 0; part < key_.size(); ++part) {
      if (part > 0) key += ':';
      if (keys[part].is_null(row)) {
        key += kNullKeyPart;
      } else {
        append_escaped(text(key_[part], keys[part], row), key);
      }
    }
    texts.append_text(key);
  }
  return texts;
}

std::optional<int64_t> Layout::checked_score(std::string_view key, std::string_view name,
                                             std::string_view score) {
  double value = 0;
  if (!absl::SimpleAtod({score.data(), score.size()}, &value)) return std::nullopt;
  if (!(value >= kLowestScore && value <= kHighestScore)) return std::nullopt;
  const auto millis = static_cast<int64_t>(value);
  return name == member(key, millis) ? std::optional(millis) : std::nullopt;
}

std::vector<std::optional<std::string>> key_parts(std::string_view key) {
  std::vector<std::optional<std::string>> parts{""};
  for (size_t i = 0; i < key.size(); ++i) {
    if (key[i] == ':') {
      parts.emplace_back("");
    } else if (key.substr(i).starts_with(kNullKeyPart)) {
      parts.back().reset();
      ++i;
    } else if (parts.back()) {
      *parts.back() += key[i] == '\\' && i + 1 < key.size() ? key[++i] : key[i];
    }
  }
  return parts;
}

int64_t score_of(int64_t time) { return time == kSinceAlways ? 0 : floor_div(time, kMicrosPerMilli); }

}  // namespace widen::redis
