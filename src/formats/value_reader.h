#pragma once

#include <memory>
#include <string>

#include "data/column.h"
#include "data/text.h"
#include "formats/format.h"
#include "formats/json_parser.h"
#include "formats/usual_values.h"
#include "formats/wire_type.h"

namespace widen {

/// Turns the raw values of one column into typed ones.
class ValueReader {
 public:
  /// `format` and `zone` must outlive the reader.
  ValueReader(Type type, const Format& format, const Zone& zone, Sign sign);

  void set_wire_type(WireType wire);

  /// Appends a value that is not JSON's null. False if it turns out to mean NULL, and then nothing is
  /// appended. Throws Malformed.
  [[gnu::always_inline]] bool append(const RawValue& value, Column& out) {
    if (copies_text_ && value.kind == RawKind::Text) {
      copy_padded(out.append_uninitialised(value.text.size()), value.text.data(), value.text.size());
      return true;
    }
    if ((plain_kinds_ >> static_cast<unsigned>(value.kind) & 1) == 0) return append_unusual(value, out);
    if (const int64_t usual = usual_.read(value.text); usual != UsualValues::kUnusual) {
      out.append<int64_t>(usual);
      return true;
    }
    return parse_(value.text, type_, *zone_, out) || append_unusual(value, out);
  }

  /// How many zero dates were read as NULL since the last call.
  uint64_t take_zero_dates() { return std::exchange(zero_dates_, 0); }

 private:
  bool append_unusual(const RawValue& value, Column& out);
  bool append_as_string(const RawValue& value, Column& out);
  bool append_respelt(const RawValue& value, Column& out) const;
  bool append_number(std::string_view text, Column& out) const;
  std::string advice(const RawValue& value) const;

  Type type_;
  const Format* format_;
  const Zone* zone_;
  TextParser parse_;
  UsualValues usual_;
  Sign sign_;
  WireType wire_;
  bool copies_text_ = false;
  /// A bit for each RawKind whose text is the value's SQL text.
  unsigned plain_kinds_ = 0;
  uint64_t zero_dates_ = 0;
  std::string scratch_;
  /// For a ROW that comes as a string.
  std::unique_ptr<JsonParser> row_parser_;
};

}  // namespace widen
