#include "formats/json_parser.h"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <charconv>

#include "data/buffer.h"
#include "data/error.h"
#include "formats/json_layout.h"

namespace widen {
namespace {

namespace ondemand = simdjson::ondemand;

static_assert(kPadding >= simdjson::SIMDJSON_PADDING);

constexpr size_t kMostLayouts = 8;
constexpr size_t kMostLayoutNodes = 4096;
constexpr size_t kMostLayoutBytes = size_t{1} << 20;
/// Once there is no room, one in this many records that match no layout replaces one.
constexpr size_t kMissesPerNewLayout = 64;

bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

/// The end of the last token before `end`.
const char* back_over_spaces(const char* end) {
  while (static_cast<unsigned char>(end[-1]) <= ' ' && is_space(end[-1])) --end;
  return end;
}

[[noreturn]] void refuse(std::string_view why) {
  throw Malformed(fmt::format("the record is not valid JSON: {}", why));
}

[[noreturn]] void refuse(simdjson::error_code error) {
  switch (error) {
    case simdjson::UNCLOSED_STRING:
      refuse("a string is not closed");
    case simdjson::UNESCAPED_CHARS:
      refuse("a string holds a tab, line break or other control character without an escape");
    case simdjson::STRING_ERROR:
      refuse("a string has an invalid escape");
    default:
      refuse("it is cut short, or a comma, colon, quote or bracket is wrong. Write one whole object a line");
  }
}

void check(simdjson::error_code error) {
  if (error != simdjson::SUCCESS) [[unlikely]] {
    refuse(error);
  }
}

template <typename T>
simdjson_inline T checked(simdjson::simdjson_result<T>&& result) {
  check(result.error());
  return std::move(result).value_unsafe();
}

/// By JSON's grammar. simdjson would also refuse an integer of over 64 bits, which a DECIMAL may hold.
bool is_number(std::string_view rest) {
  const auto skip = [&](char wanted) {
    const bool found = rest.starts_with(wanted);
    if (found) rest.remove_prefix(1);
    return found;
  };
  const auto skip_digits = [&] {
    const size_t count = std::ranges::find_if(rest, [](char c) { return c < '0' || c > '9'; }) - rest.begin();
    rest.remove_prefix(count);
    return count > 0;
  };
  skip('-');
  if (!(skip('0') || skip_digits()) || (skip('.') && !skip_digits())) return false;
  if (!skip('e') && !skip('E')) return rest.empty();
  if (!skip('+')) skip('-');
  return skip_digits() && rest.empty();
}

RawKind kind_of_word(std::string_view word) {
  if (is_number(word)) return RawKind::Number;
  if (word == "null") return RawKind::Null;
  if (word == "true" || word == "false") return RawKind::Boolean;
  refuse(fmt::format("{} is no JSON value", excerpt(word)));
}

}  // namespace

/// Walks every token of a record. On-Demand alone would not check what it skips.
class JsonParser::Walker {
 public:
  const JsonNode& parse(std::string_view record, bool has_escapes) {
    record_ = record;
    has_escapes_ = has_escapes;
    ondemand::document document;
    const auto error = parser_.iterate(record, record.size() + kPadding).get(document);
    if (error == simdjson::UTF8_ERROR) check_utf8(record);
    check(error);
    walk(document);
    const char* next = nullptr;
    if (document.current_location().get(next) != simdjson::SUCCESS) return nodes_[0];
    if (next <= record.data() || next >= record.end()) refuse(simdjson::TAPE_ERROR);
    refuse("more text follows the object. Write one object a line");
  }

 private:
  void walk(ondemand::document& document) {
    nodes_.resize(1);
    if (record_.front() == '{') {
      add_fields(checked(document.get_object()), 1);
    } else {
      add_elements(checked(document.get_array()), 1);
    }
    const RawKind kind = record_.front() == '{' ? RawKind::Object : RawKind::Array;
    nodes_[0] = {{record_, kind}, static_cast<uint32_t>(nodes_.size()), {}};
  }

  void add_fields(ondemand::object object, int depth) {
    for (auto entry : object) {
      check(entry.error());
      ondemand::field& field = entry.value_unsafe();
      const std::string_view token = field.value().raw_json_token();
      std::string_view key;
      if (has_escapes_) [[unlikely]] {
        key = checked(field.unescaped_key());
      } else {  // it ends before the quote before the colon before the value
        key = {field.key().raw(), back_over_spaces(back_over_spaces(token.data()) - 1) - 1};
      }
      add_value(field.value(), token, key, depth);
    }
  }

  void add_elements(ondemand::array array, int depth) {
    for (auto entry : array) {
      check(entry.error());
      add_value(entry.value_unsafe(), entry.value_unsafe().raw_json_token(), {}, depth);
    }
  }

  simdjson_inline void add_value(ondemand::value& value, std::string_view token, std::string_view key,
                                 int depth) {
    if (token.data() >= record_.end()) [[unlikely]] {
      refuse(simdjson::TAPE_ERROR);
    }
    if (nodes_.size() > kMaxRecordValues) [[unlikely]] {
      refuse_many_values();
    }
    const char first = *token.data();
    if (first == '{' || first == '[') return add_container(value, token.data(), key, depth + 1);
    token = {token.data(), back_over_spaces(token.end())};
    const RawKind kind = first == '"' ? RawKind::Text : kind_of_word(token);
    if (kind == RawKind::Text) {
      token = has_escapes_ ? checked(value.get_string())
                           : std::string_view(checked(value.get_raw_json_string()).raw(), token.size() - 2);
    }
    nodes_.push_back({{token, kind}, 1, key});
  }

  void add_container(ondemand::value& value, const char* start, std::string_view key, int depth) {
    if (depth > kMaxJsonDepth) {
      throw Malformed(fmt::format("the record nests deeper than the limit of {} levels", kMaxJsonDepth));
    }
    const size_t index = nodes_.size();
    nodes_.extend(1);
    if (*start == '{') {
      add_fields(checked(value.get_object()), depth);
    } else {
      add_elements(checked(value.get_array()), depth);
    }
    const char* next = checked(value.current_location());
    if (next <= start) refuse(simdjson::TAPE_ERROR);
    const RawValue raw{{start, back_over_spaces(next)}, *start == '{' ? RawKind::Object : RawKind::Array};
    nodes_[index] = {raw, static_cast<uint32_t>(nodes_.size() - index), key};
  }

  Buffer<JsonNode> nodes_;
  std::string_view record_;
  bool has_escapes_ = false;
  ondemand::parser parser_;
};

JsonParser::JsonParser() : walker_(std::make_unique<Walker>()) {}
JsonParser::~JsonParser() = default;

const JsonNode& JsonParser::parse(std::string_view record) {
  if (const JsonNode* root = layouts_.empty() ? nullptr : layouts_.front()->match(record)) return *root;

  while (!record.empty() && is_space(record.front())) record.remove_prefix(1);
  if (!record.starts_with('{') && !record.starts_with('[')) {
    check_utf8(record);
    refuse("it does not start with '{'. Write one whole object a line");
  }
  record = {record.begin(), back_over_spaces(record.end())};
  if (record.size() == 1) {
    refuse(
        fmt::format("it seems to go on over several lines. Write one whole object a line, as `jq -c {}` does",
                    record == "[" ? "'.[]'" : "."));
  }
  if (record.find('\\') != std::string_view::npos) return walker_->parse(record, true);
  for (auto layout = layouts_.begin(); layout != layouts_.end(); ++layout) {
    if (const JsonNode* root = (*layout)->match(record)) {
      std::rotate(layouts_.begin(), layout, layout + 1);
      return *root;
    }
  }
  const JsonNode& root = walker_->parse(record, false);
  if (root.span <= kMostLayoutNodes && record.size() <= kMostLayoutBytes &&
      (layouts_.size() < kMostLayouts || ++misses_ % kMissesPerNewLayout == 0)) {
    layouts_.insert(layouts_.begin(), std::make_unique<JsonLayout>(root));
    layouts_.resize(std::min(layouts_.size(), kMostLayouts));
  }
  return root;
}

const JsonNode& JsonParser::parse_copy(std::string_view text) { return parse(copy_.assign(text)); }

const JsonNode& JsonNode::at_path(std::string_view path) const {
  const JsonNode& whole = (*this)[path];
  const size_t dot = path.find('.');
  if (!whole.is_null() || dot == std::string_view::npos) return whole;
  return (*this)[path.substr(0, dot)].at_path(path.substr(dot + 1));
}

int64_t JsonNode::integer() const {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) {
    throw Malformed(fmt::format("the field {} is {}, not a whole number", excerpt(key), excerpt(text)));
  }
  return value;
}

void JsonNode::append_compact(std::string& out) const {
  const size_t start = out.size();
  out.resize(start + text.size() + kPadding);
  size_t size = 0;
  check(simdjson::minify(text.data(), text.size(), &out[start], size));
  out.resize(start + size);
}

}  // namespace widen
