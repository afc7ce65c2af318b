#include "formats/json_layout.h"

#include <algorithm>
#include <atomic>

#include "formats/words.h"

namespace widen {
namespace {

bool is_container(const JsonNode& node) {
  return node.kind == RawKind::Object || node.kind == RawKind::Array;
}

const char* skip_digits(const char* at) {
  for (;; at += 8) {
    const uint64_t others = above_nine(load<uint64_t>(at) ^ in_each_byte('0'));
    if (others != 0) return at + first_marked(others);
  }
}

/// To the first quote, backslash or control character. `seen` gathers the bits of what it passes.
const char* skip_plain_text(const char* at, uint64_t& seen) {
  for (;; at += 8) {
    const auto word = load<uint64_t>(at);
    const uint64_t stops =
        below(word ^ in_each_byte('"'), 1) | below(word ^ in_each_byte('\\'), 1) | below(word, ' ');
    seen |= word;
    if (stops != 0) return at + first_marked(stops);
  }
}

const char* read_word(const char* at, RawValue& value) {
  value.text = {at, *at == 'f' ? size_t{5} : size_t{4}};
  value.kind = *at == 'n' ? RawKind::Null : RawKind::Boolean;
  return value.text == "null" || value.text == "true" || value.text == "false" ? value.text.end() : nullptr;
}

/// Returns the end of the scalar at `at`, or null. The line end after the record stops every search.
const char* read_scalar(const char* at, RawValue& value, uint64_t& seen) {
  if (*at == '"') {
    const char* end = skip_plain_text(at + 1, seen);
    value.text = {at + 1, end};
    value.kind = RawKind::Text;
    return *end == '"' ? end + 1 : nullptr;
  }
  const char* end = skip_digits(at);
  if (end == at) [[unlikely]] {
    if (*at != '-') return read_word(at, value);
    end = skip_digits(at + 1);
    if (end == at + 1 || (at[1] == '0' && end > at + 2)) return nullptr;
  }
  if (*at == '0' && end > at + 1) return nullptr;
  if (*end == '.') {
    end = skip_digits(end + 1);
    if (end[-1] == '.') return nullptr;
  }
  value.kind = RawKind::Number;
  value.text = {at, end};
  return end;
}

}  // namespace

JsonLayout::Gap::Gap(std::string_view gap_text) : text(gap_text) {
  const size_t size = std::min(text.size(), sizeof(words));
  std::memcpy(words.data(), text.data(), size);
  std::memset(masks.data(), 0xff, size);
}

inline bool JsonLayout::Gap::is_at(const char* at) const {
  if (text.size() > sizeof(words)) return std::memcmp(at, text.data(), text.size()) == 0;
  return (((load<uint64_t>(at) & masks[0]) ^ words[0]) | ((load<uint64_t>(at + 8) & masks[1]) ^ words[1])) ==
         0;
}

JsonLayout::JsonLayout(const JsonNode& root) : text_(root.text), nodes_(&root, &root + root.span) {
  static std::atomic<uint64_t> last_shape = 0;
  const auto in_copy = [&](std::string_view part) {
    return part.data() == nullptr
               ? part
               : std::string_view(text_).substr(part.data() - root.text.data(), part.size());
  };
  const char* gap_start = text_.data();
  for (JsonNode& node : nodes_) {
    node.key = in_copy(node.key);
    node.text = in_copy(node.text);
    if (is_container(node)) continue;
    const int quote = node.kind == RawKind::Text ? 1 : 0;
    gaps_.emplace_back(std::string_view(gap_start, node.text.begin() - quote)).scalar = &node;
    gap_start = node.text.end() + quote;
  }
  gaps_.emplace_back(std::string_view(gap_start, text_.data() + text_.size()));
  for (JsonNode& node : nodes_) {
    if (!is_container(node)) continue;
    node.shape = ++last_shape;
    containers_.push_back({&node, place_of(node.text.begin()), place_of(node.text.end())});
  }
}

JsonLayout::PlaceInGap JsonLayout::place_of(const char* at) const {
  const Gap& gap = *std::ranges::lower_bound(gaps_, at, {}, [](const Gap& each) { return each.text.end(); });
  return {&gap, static_cast<size_t>(at - gap.text.begin())};
}

const JsonNode* JsonLayout::match(std::string_view record) {
  const char* at = record.begin();
  uint64_t seen = 0;
  for (Gap& gap : gaps_) {
    if (record.end() - at < std::ssize(gap.text) || !gap.is_at(at)) return nullptr;
    gap.found_at = at;
    at += gap.text.size();
    if (gap.scalar == nullptr) break;
    at = read_scalar(at, *gap.scalar, seen);
    if (at == nullptr) return nullptr;
  }
  if (at != record.end()) return nullptr;
  if ((seen & kTopBits) != 0) check_utf8(record);
  for (const auto& [node, begin, end] : containers_) {
    node->text = {begin.gap->found_at + begin.offset, end.gap->found_at + end.offset};
  }
  return nodes_.data();
}

}  // namespace widen
