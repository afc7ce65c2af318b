#include "connectors/mysql/source/decoder.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <bit>
#include <charconv>

#include "connectors/mysql/binlog/compression.h"
#include "connectors/mysql/binlog/json.h"
#include "connectors/mysql/binlog/values.h"
#include "data/decimal.h"

namespace widen::mysql {
namespace {

using enum ValueKind;

[[noreturn]] void throw_unreadable(const ColumnDefinition& column, std::string_view value) {
  throw RunError(fmt::format("the column {} has the value {}, which is no {}. Has the table been altered?",
                             column.name, excerpt(value), column.sql_type));
}

template <typename T>
std::optional<T> parse_number(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

std::optional<int64_t> parse_wall_clock(std::string_view text) {
  const std::optional<ParsedTimestamp> parsed = parse_timestamp(text);
  return parsed ? std::optional(parsed->wall) : std::nullopt;
}

/// Takes off what ZEROFILL adds.
std::string_view without_leading_zeros(std::string_view number) {
  while (number.size() > 1 && number[0] == '0' && number[1] != '.') number.remove_prefix(1);
  return number;
}

/// Servers differ in whether they show the sign of a zero.
double without_negative_zero(double value) { return value + 0.0; }

bool is_compressed(FieldType type) {
  return type == FieldType::CompressedBlob || type == FieldType::CompressedVarChar;
}

}  // namespace

bool fits(const ColumnDefinition& column, const CellFormat& format) {
  const auto is = [&](FieldType type) { return format.type == type; };
  const auto is_time = [&](FieldType type) { return is(type) && format.precision == column.type.precision; };
  switch (column.kind) {
    case Integer:
      return format.size == column.width &&
             (format.type <= FieldType::Long || is(FieldType::LongLong) || is(FieldType::Int24));
    case Decimal:
      return is(FieldType::Decimal) && format.precision == column.type.precision &&
             format.scale == column.type.scale;
    case WideDecimal:
      return is(FieldType::Decimal);
    case Year:
      return is(FieldType::Year);
    case Float:
      return is(FieldType::Float);
    case Double:
      return is(FieldType::Double);
    case Bit:
      return is(FieldType::Bit) && format.size > 0;
    case Date:
      return is(FieldType::Date);
    case Time:
      return is_time(FieldType::Time);
    case DateTime:
      return is_time(FieldType::DateTime);
    case Timestamp:
      return is_time(FieldType::Timestamp);
    case Enum:
      return is(FieldType::Enum);
    case Set:
      return is(FieldType::Set);
    case Json:
      return is(FieldType::Json);
    case Unsupported:
      return true;
    default:
      return format.has_length && !is(FieldType::Json);
  }
}

ColumnDecoder::ColumnDecoder(Server& server, const TableName& table, const ColumnDefinition& column)
    : column_(column),
      kind_(column.kind),
      is_unsigned_(column.sql_type.ends_with(" unsigned")),
      charset_(server.charset(column.charset)),
      before_mysql_8_(server.connection().version() < 80000) {
  if (kind_ == Enum || kind_ == Set) labels_.emplace(server.connection(), table, column);
}

std::string ColumnDecoder::expression() const {
  const std::string name = quote_name(column_.name);
  // The server shows a FLOAT, and a DOUBLE(M, D), with too few digits to get the value back.
  if (kind_ == Float || kind_ == Double) return name + " * 1e0";
  // 5.7 forgets to escape these two.
  if (kind_ == Json && before_mysql_8_)
    return fmt::format(R"(REPLACE(REPLACE({}, '\n', '\\n'), x'1F', '\\u001f'))", name);
  return name;
}

bool ColumnDecoder::sorts_by_number() const { return kind_ == Enum || kind_ == Set || kind_ == Bit; }

std::string ColumnDecoder::sort_expression() const {
  return sorts_by_number() ? fmt::format("CAST({} AS UNSIGNED)", quote_name(column_.name)) : expression();
}

std::string ColumnDecoder::literal(std::string_view sort_value) const {
  const std::string hex = absl::BytesToHexString({sort_value.data(), sort_value.size()});
  if (kind_ == Text) return fmt::format("_{} x'{}' COLLATE {}", column_.charset, hex, column_.collation);
  if (kind_ == Bytes) return fmt::format("x'{}'", hex);
  // What is left is written with digits and punctuation only.
  if (sort_value.find_first_not_of("0123456789abcdef+-.: ") != std::string_view::npos)
    throw_unreadable(column_, sort_value);
  if (column_.type.is_floating() && sort_value.find('e') == std::string_view::npos)
    return fmt::format("{}e0", sort_value);
  const bool is_number = column_.type.is_numeric() || kind_ == WideDecimal || sorts_by_number();
  return is_number ? std::string(without_leading_zeros(sort_value)) : fmt::format("'{}'", sort_value);
}

void ColumnDecoder::append_text(std::string_view text, Column& out) {
  if (text.data() == nullptr) return out.append_null();
  const auto valid = [&](auto value) {
    if (!value) throw_unreadable(column_, text);
    return *value;
  };
  switch (kind_) {
    case Integer:
    case Year:
      if (out.physical() == Physical::Int128) return out.append<Int128>(valid(parse_number<uint64_t>(text)));
      return out.append<int64_t>(valid(parse_number<int64_t>(text)));
    case Float:
    case Double:
      return out.append<double>(without_negative_zero(valid(parse_number<double>(text))));
    case Decimal:
      return out.append_wide(valid(parse_decimal(text, column_.type.precision, column_.type.scale)));
    case WideDecimal:
      return out.append_text(without_leading_zeros(text));
    case Date:
      return append_date(parse_date(text), out);
    case Time:
      return out.append<int64_t>(valid(parse_time(text)));
    case DateTime:
    case Timestamp:  // the session is in UTC
      return append_date(parse_wall_clock(text), out);
    case Bit:
    case Bytes:
      return append_bytes(text, out);
    case Text:
    case Enum:
    case Set:
      return out.append_text(charset_.to_utf8(text, scratch_));
    default:
      return out.append_text(text);
  }
}

void ColumnDecoder::append_cell(const Cell& cell, const CellFormat& format, Column& out) {
  if (cell.state != Cell::State::Value) return out.append_null();
  const std::string_view bytes =
      is_compressed(format.type) ? unpack_column(cell.bytes, unpacked_) : cell.bytes;
  switch (kind_) {
    case Integer:
      if (is_unsigned_) return out.append_wide(little_endian(bytes));
      return out.append<int64_t>(signed_little_endian(bytes));
    case Year:
      return out.append<int64_t>(bytes[0] == 0 ? 0 : 1900 + static_cast<uint8_t>(bytes[0]));
    case Float:
      return out.append<double>(without_negative_zero(load<float>(bytes.data())));
    case Double:
      return out.append<double>(without_negative_zero(load<double>(bytes.data())));
    case Decimal:
      return out.append_wide(decode_decimal(bytes, format.precision, format.scale));
    case Date:
      return append_date(decode_date(bytes), out);
    case Time:
      return out.append<int64_t>(decode_time(bytes));
    case DateTime:
      return append_date(decode_datetime(bytes), out);
    case Timestamp:
      return append_date(decode_timestamp(bytes), out);
    case Bit:
    case Bytes:
      return append_bytes(bytes, out);
    case Text:
      return out.append_text(charset_.to_utf8(bytes, scratch_));
    case Enum:
      return out.append_text(little_endian(bytes) == 0 ? std::string_view()
                                                       : labels_->at(little_endian(bytes) - 1));
    default:
      return out.append_text(cell_text(bytes, format));
  }
}

std::string_view ColumnDecoder::cell_text(std::string_view bytes, const CellFormat& format) {
  scratch_.clear();
  if (kind_ == WideDecimal) {
    format_binary_decimal(bytes, format.precision, format.scale, scratch_);
  } else if (kind_ == Json) {
    format_json(bytes, /*marks_whole_doubles=*/!before_mysql_8_, scratch_);
  } else if (kind_ == Set) {
    for (uint64_t members = little_endian(bytes); members != 0; members &= members - 1) {
      scratch_.append(scratch_.empty() ? "" : ",").append(labels_->at(std::countr_zero(members)));
    }
  } else {
    unpacked_.assign(bytes).resize(column_.width);  // the binlog leaves out trailing zeros
    (kind_ == Uuid ? format_uuid : kind_ == Inet4 ? format_inet4 : format_inet6)(unpacked_, scratch_);
  }
  return scratch_;
}

void ColumnDecoder::append_date(std::optional<int64_t> value, Column& out) {
  if (value) return out.append<int64_t>(*value);
  ++zero_dates_;
  out.append_null();
}

void ColumnDecoder::append_bytes(std::string_view bytes, Column& out) const {
  if (column_.type.id == TypeId::Boolean) return out.append<int64_t>(big_endian(bytes) != 0 ? 1 : 0);
  // The binlog leaves out the zeros that pad a BINARY(n).
  const size_t size = std::max(bytes.size(), column_.width);
  char* const start = out.append_uninitialised(size);
  std::fill(std::ranges::copy(bytes, start).out, start + size, '\0');
}

}  // namespace widen::mysql
