#include "formats/csv_dialect.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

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
  const auto has = [&](std::optional<char> special) { return special && line.find(*special) != kNone; };
  if ((!has(quote) && !has(escape)) || (allows_comments && line.starts_with('#'))) return first_line_end;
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

void CsvDialect::split(std::string_view record, std::vector<RawValue>& fields, Buffer<char>& scratch) const {
  fields.clear();
  scratch.resize(record.size());
  char* free = scratch.data();
  const auto keep = [&](char c) { *free++ = c; };
  for (size_t at = 0; at <= record.size(); ++at) {
    check_field_count(fields.size() + 1);
    if (delimiter_has_space && at > 0 && record.substr(at).starts_with(' ')) ++at;
    const char* kept = free;
    if (const size_t inside = after_opening_quote(*this, record, at); inside != kNone) {
      at = scan_quoted(*this, record, inside, keep);
      while (at < record.size() && record[at] == ' ' && delimiter != ' ') ++at;
      if (at == kNone || (at < record.size() && record[at] != delimiter)) {
        throw Malformed(fmt::format(
            "the quotes of field {} do not enclose it. Close them, and write a quote inside them twice",
            fields.size() + 1));
      }
      fields.push_back({{kept, free}, RawKind::Text});
      continue;
    }
    const size_t start = at;
    at = escape ? scan_plain(*this, record, at, delimiter, keep)
                : std::find(record.begin() + at, record.end(), delimiter) - record.begin();
    const std::string_view spelt = record.substr(start, at - start);
    fields.push_back({escape ? std::string_view(kept, free) : spelt,
                      spelt == null_literal ? RawKind::Null : RawKind::Text});
  }
}

void CsvDialect::append_field(std::string_view text, std::string& out) const {
  const auto is_special = [&](char c) {
    return c == delimiter || c == '\n' || c == '\r' || c == quote || c == escape;
  };
  const bool looks_like_more = text.empty() || text == null_literal || text.starts_with('#');
  if (std::ranges::none_of(text, is_special) && !(quote && looks_like_more)) {
    out += text;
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
