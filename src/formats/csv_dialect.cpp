#include "formats/csv_dialect.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "formats/words.h"

namespace widen {
namespace {

constexpr size_t kNone = std::string_view::npos;

std::optional<char> character(const Options& options, const std::string& name) {
  const auto text = options.find(name);
  if (!text) return std::nullopt;
  int code = text->size() == 1 ? static_cast<unsigned char>(text->front()) : -1;
  if (*text == "\\t") code = '\t';
  RE2::FullMatch(*text, R"(\\u(00[0-7][[:xdigit:]]))", RE2::Hex(&code));
  if (code < 0 || code > 127 || code == '\n' || code == '\r') {
    throw UsageError(options.place(name), fmt::format("'{}' must be one ASCII character", name),
                     R"(Write it like ';', '\t' or '\u0001'.)");
  }
  return static_cast<char>(code);
}

/// Where the text of a quoted field at `at` starts, or kNone if the field has no quotes. People often
/// type a space between the delimiter and the quote.
size_t after_opening_quote(const CsvDialect& csv, std::string_view text, size_t at) {
  while (at < text.size() && text[at] == ' ' && csv.delimiter != ' ') ++at;
  return at < text.size() && text[at] == csv.quote ? at + 1 : kNone;
}

/// Gives each character of a quoted field to `keep`. Returns the place after the closing quote, or kNone.
template <typename Keep>
size_t scan_quoted(const CsvDialect& csv, std::string_view text, size_t at, Keep keep) {
  for (; at < text.size(); ++at) {
    const bool has_next = at + 1 < text.size();
    if (text[at] == csv.quote) {
      if (!has_next || text[at + 1] != csv.quote) return at + 1;
      ++at;
    } else if (text[at] == csv.escape && has_next) {
      ++at;
    }
    keep(text[at]);
  }
  return kNone;
}

/// Likewise for a field without quotes. Returns the place of the delimiter or line end after it.
template <typename Keep>
size_t scan_plain(const CsvDialect& csv, std::string_view text, size_t at, char line_end, Keep keep) {
  for (; at < text.size() && text[at] != csv.delimiter && text[at] != line_end; ++at) {
    if (text[at] == csv.escape && at + 1 < text.size()) ++at;
    keep(text[at]);
  }
  return at;
}

/// The place of the first `wanted` from `at` on, or the text's size. Fields are too short for memchr().
[[gnu::always_inline]] inline size_t find_near(std::string_view text, size_t at, char wanted) {
  for (; at + 8 <= text.size(); at += 8) {
    const uint64_t found = below(load<uint64_t>(&text[at]) ^ in_each_byte(wanted), 1);
    if (found != 0) return at + first_marked(found);
  }
  while (at < text.size() && text[at] != wanted) ++at;
  return at;
}

bool has_any(std::string_view text, char a, char b, char c) {
  uint64_t found = 0;
  for (; text.size() >= 8; text.remove_prefix(8)) {
    const auto word = load<uint64_t>(text.data());
    found |= below(word ^ in_each_byte(a), 1) | below(word ^ in_each_byte(b), 1) |
             below(word ^ in_each_byte(c), 1);
  }
  return found != 0 ||
         std::ranges::any_of(text, [&](char other) { return other == a || other == b || other == c; });
}

/// CsvDialect::record_end() without an escape character, from quote to quote.
size_t end_past_quotes(const CsvDialect& csv, std::string_view text, size_t end, char line_end) {
  const char quote = csv.quote.value();
  for (size_t at = 0; end != kNone && (at = text.substr(0, end).find(quote, at)) != kNone;) {
    size_t start = at++;
    while (start > 0 && text[start - 1] == ' ' && csv.delimiter != ' ') --start;
    if (start > 0 && text[start - 1] != csv.delimiter) continue;
    while ((at = find_near(text, at, quote) + 1) < text.size() && text[at] == quote) ++at;
    if (at > end) end = text.find(line_end, at);
  }
  return end;
}

}  // namespace

CsvDialect read_csv_dialect(const Options& options, const std::string& prefix) {
  CsvDialect csv;
  csv.delimiter = character(options, prefix + "field-delimiter").value_or(',');
  csv.delimiter_is_set = options.has(prefix + "field-delimiter");
  csv.quote = character(options, prefix + "quote-character").value_or('"');
  if (options.flag(prefix + "disable-quote-character", false)) csv.quote.reset();
  csv.escape = character(options, prefix + "escape-character");
  if (csv.escape == csv.quote) csv.escape.reset();
  if (csv.delimiter == csv.quote || csv.delimiter == csv.escape) {
    throw UsageError(options.place(prefix + "field-delimiter"),
                     "the delimiter is also the quote or escape character", "Choose different characters.");
  }
  csv.allows_comments = options.flag(prefix + "allow-comments", false);
  csv.null_literal = options.find(prefix + "null-literal");
  if (options.has(prefix + "header")) csv.header = options.flag(prefix + "header", false);
  return csv;
}

size_t CsvDialect::record_end(std::string_view text, char line_end) const {
  const size_t first_line_end = text.find(line_end);
  const std::string_view line = text.substr(0, first_line_end);
  if (allows_comments && line.starts_with('#')) return first_line_end;
  if (!escape) return quote ? end_past_quotes(*this, text, first_line_end, line_end) : first_line_end;
  const auto ignore = [](char) {};
  for (size_t at = 0;; ++at) {
    if (const size_t inside = after_opening_quote(*this, text, at); inside != kNone) {
      at = scan_quoted(*this, text, inside, ignore);
    }
    at = scan_plain(*this, text, at, line_end, ignore);
    if (at >= text.size()) return kNone;
    if (text[at] == line_end) return at;
  }
}

void CsvDialect::split(std::string_view record, Buffer<RawValue>& fields, Buffer<char>& scratch) const {
  fields.clear();
  scratch.resize(record.size());
  char* free = scratch.data();
  const char separator = delimiter;
  const char opening = quote.value_or(' ');
  const bool is_plain = !escape && !null_literal;
  for (size_t at = 0; at <= record.size(); ++at) {
    check_field_count(fields.size() + 1);
    if (is_plain && at < record.size() && record[at] != opening && record[at] != ' ') [[likely]] {
      const size_t start = std::exchange(at, find_near(record, at, separator));
      fields.push_back({{&record[start], at - start}, RawKind::Text});
    } else {
      const RawValue field = read_field(record, at, free);
      if (at == kNone || (at < record.size() && record[at] != separator)) {
        throw Malformed(fmt::format(
            "the quotes of field {} do not enclose it. Close them, and write a quote inside them twice",
            fields.size() + 1));
      }
      fields.push_back(field);
    }
  }
}

RawValue CsvDialect::read_field(std::string_view record, size_t& at, char*& free) const {
  if (delimiter_has_space && at > 0 && record.substr(at).starts_with(' ')) ++at;
  const char* kept = free;
  const auto keep = [&](char c) { *free++ = c; };
  if (const size_t inside = after_opening_quote(*this, record, at); inside != kNone) {
    at = find_near(record, inside, record[inside - 1]) + 1;
    const bool is_verbatim = !escape && at <= record.size() && (at == record.size() || record[at] != quote);
    const std::string_view verbatim = record.substr(inside, at - 1 - inside);
    if (!is_verbatim) at = scan_quoted(*this, record, inside, keep);
    while (at < record.size() && record[at] == ' ' && delimiter != ' ') ++at;
    return {is_verbatim ? verbatim : std::string_view(kept, free), RawKind::Text};
  }
  const size_t start = at;
  at = escape ? scan_plain(*this, record, at, delimiter, keep) : find_near(record, at, delimiter);
  const std::string_view spelt = record.substr(start, at - start);
  return {escape ? std::string_view(kept, free) : spelt,
          spelt == null_literal ? RawKind::Null : RawKind::Text};
}

bool CsvDialect::may_quote_numbers_or_times() const {
  const auto occurs_in_them = [](std::optional<char> c) {
    return c && (absl::ascii_isalnum(*c) || std::string_view(" .:+-").find(*c) != kNone);
  };
  return occurs_in_them(delimiter) || occurs_in_them(quote) || occurs_in_them(escape) ||
         (null_literal && !null_literal->empty() && std::ranges::all_of(*null_literal, occurs_in_them));
}

void CsvDialect::append_field(std::string_view text, std::string& out) const {
  const auto is_special = [&](char c) {
    return c == delimiter || c == '\n' || c == '\r' || c == quote || c == escape;
  };
  const bool needs_marks = has_any(text, quote.value_or('\n'), escape.value_or('\n'), '\n');
  const bool looks_like_more = text.empty() || text == null_literal || text.starts_with('#');
  if (!needs_marks && !has_any(text, delimiter, '\r', '\r') && !(quote && looks_like_more)) {
    out += text;
    return;
  }
  if (quote && !needs_marks) {
    ((out += *quote) += text) += *quote;
    return;
  }
  if (!quote && !escape) {
    throw RunError(
        fmt::format("cannot write {} as CSV: it holds the delimiter or a line break. Allow quotes, or set an "
                    "escape character",
                    excerpt(text)));
  }
  if (quote) out += *quote;
  for (const char c : text) {
    if (c == quote) {
      out += c;
    } else if (escape && (c == escape || (!quote && is_special(c)))) {
      out += *escape;
    }
    out += c;
  }
  if (quote) out += *quote;
}

}  // namespace widen
