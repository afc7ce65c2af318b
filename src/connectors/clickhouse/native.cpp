#include "connectors/clickhouse/native.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <limits>

#include "data/decimal.h"
#include "data/error.h"
#include "data/text.h"

namespace widen::clickhouse {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr size_t kLongestVarint = 10;

char* write_varint(uint64_t value, char* out) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
  *out = static_cast<char>(value);
  return out + 1;
}

void append_varint(uint64_t value, Buffer<char>& out) {
  const char* end = write_varint(value, out.extend(kLongestVarint));
  out.resize(end - out.data());
}

void append_string(std::string_view text, Buffer<char>& out) {
  append_varint(text.size(), out);
  out.append(text);
}

[[noreturn]] void refuse_value(const NativeColumn& column, const Column& values, size_t row) {
  throw CannotHold(fmt::format("its column {} is {}, which cannot hold {}", excerpt(column.name),
                               column.to.wire_name, value_text(values, row, column.from)),
                   {column.name, column.from});
}

void append_strings(const Column& values, Buffer<char>& out) {
  constexpr size_t kLongestLength = 5;
  char* end = out.extend(values.bytes().size() + values.size() * kLongestLength);
  for (size_t row = 0; row < values.size(); ++row) {
    const std::string_view text = values.text(row);
    end = write_varint(text.size(), end);
    if (!text.empty()) copy_padded(end, text.data(), text.size());
    end += text.size();
  }
  out.resize(end - out.data());
}

void append_times_of_day(const Column& values, int precision, Buffer<char>& out) {
  std::string text;
  for (const int64_t micros : values.values<int64_t>()) {
    text.clear();
    format_time(micros, precision, text);
    append_string(text, out);
  }
}

template <typename To, typename From>
void append_as(std::span<const From> values, Buffer<char>& out) {
  char* to = out.extend(values.size() * sizeof(To));
  for (size_t row = 0; row < values.size(); ++row) store(to + row * sizeof(To), static_cast<To>(values[row]));
}

/// `integers` are `values` in the stored unit. A NULL's is zero, which every range holds.
template <typename T>
void append_integers(const NativeColumn& column, const Column& values, std::span<const T> integers,
                     Buffer<char>& out) {
  const auto least = static_cast<T>(std::max<Int128>(column.to.least, std::numeric_limits<T>::min()));
  const auto most = static_cast<T>(std::min<Int128>(column.to.most, std::numeric_limits<T>::max()));
  const auto outside = std::ranges::find_if(integers, [&](T value) { return value < least || value > most; });
  if (outside != integers.end()) refuse_value(column, values, outside - integers.begin());
  switch (column.to.width) {
    case 1:
      return append_as<uint8_t>(integers, out);
    case 2:
      return append_as<uint16_t>(integers, out);
    case 4:
      return append_as<uint32_t>(integers, out);
    case 8:
      return append_as<uint64_t>(integers, out);
    default:
      return append_as<Int128>(integers, out);
  }
}

void append_numbers(const NativeColumn& column, const Column& values, Buffer<char>& out) {
  if (column.from.scale == column.to.scale) {
    return values.physical() == Physical::Int128
               ? append_integers(column, values, values.values<Int128>(), out)
               : append_integers(column, values, values.values<int64_t>(), out);
  }
  Buffer<Int128> scaled(values.size());
  for (size_t row = 0; row < values.size(); ++row) {
    const auto value = rescale(values.wide(row), column.from.scale, column.to.scale);
    if (!value || rescale(*value, column.to.scale, column.from.scale) != values.wide(row))
      refuse_value(column, values, row);
    scaled[row] = *value;
  }
  append_integers<Int128>(column, values, scaled, out);
}

/// A wall-clock time is stored as the instant that reads the same in the column's zone.
void append_timestamps(const NativeColumn& column, const Column& values, Buffer<char>& out) {
  const Zone& zone = column.to.zone;
  const bool shifts = column.from.id == TypeId::Timestamp && zone.name() != "UTC";
  const auto divisor = static_cast<int64_t>(kPowersOfTen[std::max(kMaxFractionDigits - column.to.scale, 0)]);
  const auto factor = static_cast<int64_t>(kPowersOfTen[std::max(column.to.scale - kMaxFractionDigits, 0)]);
  Buffer<int64_t> ticks(values.size());
  for (size_t row = 0; row < values.size(); ++row) {
    const auto micros = values.at<int64_t>(row);
    const int64_t instant = shifts && !values.is_null(row) ? zone.to_instant(micros) : micros;
    const bool is_skipped_by_clocks = instant != micros && zone.to_wall(instant) != micros;
    const int64_t whole = instant / divisor;
    if (is_skipped_by_clocks || whole * divisor != instant ||
        __builtin_mul_overflow(whole, factor, &ticks[row])) {
      refuse_value(column, values, row);
    }
  }
  append_integers<int64_t>(column, values, ticks, out);
}

void append_values(const NativeColumn& column, const Column& values, Buffer<char>& out) {
  switch (column.to.type.id) {
    case TypeId::String:
      return column.from.id == TypeId::Time ? append_times_of_day(values, column.from.precision, out)
                                            : append_strings(values, out);
    case TypeId::Float:
      return append_as<float>(values.values<double>(), out);
    case TypeId::Double:
      return append_as<double>(values.values<double>(), out);
    case TypeId::Timestamp:
      return append_timestamps(column, values, out);
    default:
      return append_numbers(column, values, out);
  }
}

}  // namespace

void append_block(const std::vector<NativeColumn>& columns, const Batch& rows, bool are_markers,
                  Buffer<char>& out) {
  append_varint(columns.size(), out);
  append_varint(rows.rows, out);
  for (size_t i = 0; i < columns.size(); ++i) {
    const Column& values = rows[i];
    append_string(columns[i].name, out);
    append_string(columns[i].to.wire_name, out);
    if (columns[i].to.nullable) {
      append_as<uint8_t>(values.nulls(), out);
    } else if (!are_markers && values.has_nulls()) {
      refuse_value(columns[i], values, std::ranges::find(values.nulls(), 1) - values.nulls().begin());
    }
    append_values(columns[i], values, out);
  }
}

}  // namespace widen::clickhouse
