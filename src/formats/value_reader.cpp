#include "formats/value_reader.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "data/decimal.h"

namespace widen {
namespace {

using Meaning = WireType::Meaning;

constexpr unsigned bit(RawKind kind) { return 1U << static_cast<unsigned>(kind); }

bool has_date(const Type& type) { return type.id == TypeId::Date || type.is_timestamp(); }

/// Spreadsheets separate by semicolons where the comma is the decimal separator.
bool may_group_by_points(const Format& format) {
  return format.spellings.has_decimal_comma() ||
         (format.csv.delimiter == ';' && !format.csv.delimiter_is_set);
}

bool is_zero_date(std::string_view text) {
  static const RE2 kZeroDate(R"((?:\d{4}-00-\d\d|\d{4}-\d\d-00)(?:[ T][\d:.]+Z?)?)");
  return RE2::FullMatch(text, kZeroDate);
}

/// Canal writes each byte as the character with that code.
std::optional<std::string> decode_latin1(std::string_view text) {
  std::string bytes;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto lead = static_cast<uint8_t>(text[i]);
    if (lead > 0xc3) return std::nullopt;
    bytes += static_cast<char>(lead < 0x80 ? lead : lead << 6 | (text[++i] & 0x3f));
  }
  return bytes;
}

}  // namespace

ValueReader::ValueReader(Type type, const Format& format, const Zone& zone, Sign sign)
    : type_(std::move(type)),
      format_(&format),
      zone_(&zone),
      parse_(text_parser(type_)),
      usual_(type_),
      sign_(sign) {
  set_wire_type({});
}

void ValueReader::set_wire_type(WireType wire) {
  const bool may_wrap = sign_ != Sign::Signed;
  if (wire.meaning == Meaning::Int64 && !may_wrap) wire = {};
  wire_ = wire;
  const bool is_encoded = wire.meaning != Meaning::Plain && wire.meaning != Meaning::Unknown;
  copies_text_ = type_.id == TypeId::String && !is_encoded;
  if (is_encoded || type_.physical() == Physical::String || (may_wrap && wire.meaning == Meaning::Unknown)) {
    plain_kinds_ = 0;
  } else if (type_.is_numeric()) {
    const bool text_is_plain = wire.meaning == Meaning::Plain && !may_group_by_points(*format_);
    plain_kinds_ = bit(RawKind::Number) | (text_is_plain ? bit(RawKind::Text) : 0);
  } else if (type_.id == TypeId::Boolean) {
    plain_kinds_ = bit(RawKind::Boolean) | bit(RawKind::Number) | bit(RawKind::Text);
  } else {
    plain_kinds_ = bit(RawKind::Text);
  }
}

bool ValueReader::append_unusual(const RawValue& value, Column& out) {
  const bool is_text = value.kind == RawKind::Text;
  WireType wire = wire_.meaning == Meaning::Unknown ? infer_wire_type(value, type_, *format_) : wire_;
  if ((wire_.meaning == Meaning::Unknown || wire_.meaning == Meaning::Int64) &&
      has_wrapped(value, sign_, *format_))
    wire = {Meaning::Unsigned};
  if (const auto direct = direct_value(value, wire, type_)) {
    out.append_wide(*direct);
    return true;
  }
  if (expand(value, wire, type_, scratch_)) {
    if (type_.is_numeric() ? append_number(scratch_, out) : parse_(scratch_, type_, *zone_, out)) return true;
    throw Malformed(fmt::format("{} stands for {}, which {} cannot hold", excerpt(value.text),
                                excerpt(scratch_), type_.name()));
  }
  if (wire.meaning == Meaning::Decimal && is_text) {
    throw Malformed(fmt::format("{} is not a decimal in base64", excerpt(value.text)));
  }
  const bool is_blank = is_text && value.text.find_first_not_of(" \t") == std::string_view::npos;
  if (is_blank && format_->kind == FormatKind::Csv && !format_->is_read_back) return false;
  if (type_.physical() == Physical::String ? append_as_string(value, out) : append_respelt(value, out)) {
    return true;
  }
  if (is_text && has_date(type_) && is_zero_date(value.text)) {
    ++zero_dates_;
    return false;
  }
  throw Malformed(fmt::format("cannot read {} as {}{}", excerpt(value.text), type_.name(), advice(value)));
}

bool ValueReader::append_as_string(const RawValue& value, Column& out) {
  const bool is_text = value.kind == RawKind::Text;
  if (type_.id == TypeId::Bytes) {
    const auto decode = format_->kind == FormatKind::Canal ? decode_latin1 : decode_base64;
    const auto bytes = is_text ? decode(value.text) : std::nullopt;
    if (bytes) out.append_text(*bytes);
    return bytes.has_value();
  }
  const RawValue* json = &value;
  if (type_.id == TypeId::Row && is_text && value.text.starts_with('{')) {
    if (!row_parser_) row_parser_ = std::make_unique<JsonParser>();
    json = &row_parser_->parse_copy(value.text);
  }
  if (type_.id == TypeId::Row && json->kind != RawKind::Object) return false;
  if (json->kind == RawKind::Object || json->kind == RawKind::Array) {
    scratch_.clear();
    static_cast<const JsonNode*>(json)->append_compact(scratch_);
    out.append_text(scratch_);
    return true;
  }
  out.append_text(value.text);
  return true;
}

bool ValueReader::append_respelt(const RawValue& value, Column& out) const {
  const Spellings& spellings = format_->spellings;
  if (type_.is_numeric()) {
    // Debezium sends BIT(1) as a boolean.
    if (value.kind == RawKind::Boolean && format_->is_changelog()) {
      return append_number(value.text == "true" ? "1" : "0", out);
    }
    if (value.kind == RawKind::Number) return append_number(value.text, out);
    if (value.kind != RawKind::Text) return false;
    const size_t point = value.text.find('.');
    const bool is_plain = point == std::string_view::npos || format_->is_changelog() ||
                          (!spellings.has_decimal_comma() && value.text.size() - point != sizeof("000"));
    if (is_plain && append_number(value.text, out)) return true;
    const auto number = spellings.number(value.text);
    return number && append_number(*number, out);
  }
  if (value.kind != RawKind::Text) return false;
  if (parse_(value.text, type_, *zone_, out)) return true;
  const auto text = has_date(type_) ? spellings.timestamp(value.text) : Spellings::time(value.text);
  return text && parse_(*text, type_, *zone_, out);
}

/// An integer column also takes "5.0" and "1e3", but nothing that it would have to round.
bool ValueReader::append_number(std::string_view text, Column& out) const {
  if (parse_(text, type_, *zone_, out)) return true;
  if (!type_.is_integer()) return false;
  const auto scaled = parse_decimal(text, kMaxDecimalDigits, kMaxInt64Digits);
  if (!scaled || *scaled % kPowersOfTen[kMaxInt64Digits] != 0) return false;
  std::string digits;
  format_decimal(*scaled / kPowersOfTen[kMaxInt64Digits], 0, digits);
  return parse_(digits, type_, *zone_, out);
}

std::string ValueReader::advice(const RawValue& value) const {
  static const RE2 kNullWord(R"((?i)\s*(?:null|\\N|#?n/?a|none|-)\s*)");
  if (format_->kind == FormatKind::Csv && RE2::FullMatch(value.text, kNullWord)) {
    return fmt::format(". If it stands for NULL, set '{}null-literal' to it", format_->prefix);
  }
  if (type_.id == TypeId::Bytes) return ". Write bytes in base64";
  if (type_.id == TypeId::Row) return ". Write a JSON object";
  if (type_.is_timestamp() && value.kind == RawKind::Number) {
    return ". Read a count since 1970 as BIGINT, and convert it with TO_TIMESTAMP_LTZ";
  }
  static const RE2 kDayNumber(R"(\d{5}(?:[.,]\d+)?)");
  if (has_date(type_) && RE2::FullMatch(value.text, kDayNumber))
    return ". If it is a spreadsheet's count of days, format the column as a date there, and save it again";
  if (type_.id == TypeId::Date) return ". Write it like 2024-01-31";
  if (type_.is_timestamp()) return ". Write it like 2024-01-31 14:05:00";
  return ". Correct the value, or declare a type that holds it";
}

}  // namespace widen
