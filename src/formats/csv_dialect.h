#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/buffer.h"
#include "data/options.h"
#include "formats/raw_value.h"

namespace widen {

/// How CSV text divides into records and fields. A quote is special only at the start of a field.
struct CsvDialect {
  char delimiter = ',';
  /// If not, a header may show another delimiter.
  bool delimiter_is_set = false;
  /// A space after the delimiter belongs to it, as the header showed.
  bool delimiter_has_space = false;
  std::optional<char> quote = '"';
  std::optional<char> escape;
  bool allows_comments = false;
  std::optional<std::string> null_literal;
  /// Nothing if the user has not said, which means that there is none.
  std::optional<bool> header;
  /// The names of the fields, in order, if they are not the table's columns: a header's, or a key's.
  std::vector<std::string> header_names;

  /// Where the first record's line end is in `text`, or npos if it has none.
  size_t record_end(std::string_view text, char line_end) const;

  /// Replaces `fields`, which point into `record` or `scratch`. Throws Malformed.
  void split(std::string_view record, Buffer<RawValue>& fields, Buffer<char>& scratch) const;
  /// Passes the field at `at`, which becomes npos if its quote is not closed. It may be copied to `free`.
  RawValue read_field(std::string_view record, size_t& at, char*& free) const;

  /// If not, such values need no append_field().
  bool may_quote_numbers_or_times() const;

  /// Appends a value that is not NULL, in quotes if it needs them. Throws RunError if it cannot be written.
  void append_field(std::string_view text, std::string& out) const;
};

CsvDialect read_csv_dialect(const Options& options, const std::string& prefix);

}  // namespace widen
