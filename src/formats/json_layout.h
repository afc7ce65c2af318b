#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/json_parser.h"

namespace widen {

/// A parsed record as a pattern for others: the same text, with other scalars in the same places. Records
/// from one writer mostly follow a few such patterns, and a match costs less than half of a parse. It proves
/// the record valid too, since all but its scalars is text that was parsed before.
class JsonLayout {
 public:
  /// `root` must be of a record without escapes.
  explicit JsonLayout(const JsonNode& root);
  JsonLayout(const JsonLayout&) = delete;
  JsonLayout& operator=(const JsonLayout&) = delete;

  /// The record's root, until the next call. Null if the record differs, or has an escape or an exponent.
  const JsonNode* match(std::string_view record);

 private:
  /// The text before a scalar, or after the last one.
  struct Gap {
    explicit Gap(std::string_view gap_text);
    bool is_at(const char* at) const;

    std::string_view text;
    /// Its first 16 bytes, and which bits of them count.
    std::array<uint64_t, 2> words{};
    std::array<uint64_t, 2> masks{};
    JsonNode* scalar = nullptr;
    /// In the record last matched.
    const char* found_at = nullptr;
  };
  struct PlaceInGap {
    const Gap* gap;
    size_t offset;
  };
  struct Container {
    JsonNode* node;
    PlaceInGap begin;
    PlaceInGap end;
  };

  PlaceInGap place_of(const char* at) const;

  std::string text_;
  std::vector<JsonNode> nodes_;
  std::vector<Gap> gaps_;
  std::vector<Container> containers_;
};

}  // namespace widen
